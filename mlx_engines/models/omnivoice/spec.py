"""How OmniVoice plugs into the pipeline."""

from pathlib import Path

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.omnivoice import attributes, tags
from mlx_engines.options import Option, Speed


def _recognizes(path: Path) -> bool:
    try:
        with (path / "config.json" if path.is_dir() else path.with_name("config.json")).open("rb") as file:
            return b'"omnivoice"' in file.read(2**20)
    except OSError:
        return False


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    if request.prephonemized:
        raise InputError("omnivoice reads text; leave prephonemized out, and write a word's phonemes as [B EY1 S]")
    if "duration" in request.options and request.options.get("speed", 1) != 1:
        raise InputError("a duration sets the speed; give only one of them")
    if "duration" in request.options and request.options.get("trim_silence"):
        raise InputError("trimming silence would fall short of the duration; give only one of them")
    attributes.describe(request.options.get("instruct", ""), chinese=False)


_OMNIVOICE = EngineSpec(
    name="omnivoice",
    info=EngineInfo(
        name="omnivoice",
        summary="OmniVoice: cloning and voice design in 646 languages, to a target duration; not for commercial use",
        streaming="by segment: all of a segment's frames are chosen together",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Option("instruct", str, "a voice's attributes, such as 'female, low pitch, british accent'", 0, 200),
            Speed(help="how much faster than the clip's pace, or the usual one (default: 1)", own=(0.3, 3)),
            Option("duration", float, "seconds that the whole text is to take, with its pauses", 0.1, 3600),
            Option("steps", int, "rounds of unmasking (default: 32)", 1, 128),
            Option("guidance", float, "0 is off, and saves up to half of the work (default: 2)", 0, 10),
            Option("temperature", float, "for choosing a code; 0 is greedy (default: 0)", 0, 2),
            Option("position_temperature", float, "for choosing which codes a round unmasks (default: 5)", 0, 20),
            Option("layer_penalty", float, "how much sooner earlier codebooks are unmasked (default: 5)", 0, 20),
            Option("time_shift", float, "below 1, early rounds unmask fewer codes (default: 0.1)", 0.01, 10),
            Option("denoise", bool, "ask for speech without the clip's noise (default: true)"),
            Option("trim_silence", bool, "cut silent ends to 0.1 s, and pauses to 1 s (default: true)"),
        ),
        # The longest segment: its audio is all there at once, and a later chunk could wait behind other work.
        first_chunk=750,
        chunk=750,
        block=750,
    ),
    checkpoint="model*.safetensors",
    recognizes=_recognizes,
    max_chars=240,
    joins_sentences=True,  # every round reads the voice's sample again
    recipe=Lazy("converters.models.omnivoice.recipe:RECIPE"),
    tokenizer=Lazy("g2p.models.omnivoice.tokenizer:load"),
    network=Lazy("models.omnivoice.model:OmniVoice"),
    engine=Lazy("models.omnivoice.generate:OmniVoiceEngine"),
    notice=Path(__file__).with_name("NOTICE"),
    tags=tags.PATTERN,
    check=_check,
    cloning=lambda bundle: Cloning(min_seconds=1, max_seconds=20, transcript="required"),
    training=Lazy("models.omnivoice.train:TRAINING"),
    exports=Lazy("models.omnivoice.export:components"),
)
SPECS = (_OMNIVOICE,)
