"""How Fish Speech plugs into the pipeline."""

from pathlib import Path

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.options import Option, Speed

# A speaker, or a direction: words in brackets that are not Markdown's link, numbered reference or footnote.
_TAGS = r"(?<turn><\|speaker:[0-9]{1,9}\|>)|\[(?!\^)(?=[^\[\]]{0,99}\p{L})[^\[\]]{1,100}\](?!\(|\[\d*\])"


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    if request.prephonemized:
        raise InputError("fish reads text, not phonemes; leave prephonemized out, or use an engine such as piper")


_FISH = EngineSpec(
    name="fish",
    info=EngineInfo(
        name="fish",
        summary="Fish Speech S2 Pro: cloning, dialogue and inline directions at 44.1 kHz; not for commercial use",
        streaming="a segment's text is read at once; frames and the codec stream inside it",
        run_on="random weights at full width and reduced depth on a Linux CPU; not on released weights, not on Metal",
        options=(
            Option("temperature", float, "0 is greedy (default: 0.8)", 0, 2),
            Option("top_p", float, "sample from the likeliest codes within this probability (default: 0.8)", 0, 1),
            Option("top_k", int, "and from at most this many; 0 is all (default: 30)", 0, 4096),
            Option(
                "max_frames", int, "cut a sentence off here; 21.5 frames a second (default: by its length)", 1, 4096
            ),
            Speed(),
        ),
        first_chunk=6,
        chunk=24,
        block=64,
    ),
    checkpoint="codec.pth",
    recognizes=lambda path: not ((path if path.is_dir() else path.parent) / "gpt.pth").exists(),  # IndexTTS 2.5
    claims=lambda path: path.suffix.lower() == ".gguf",  # s2.cpp's
    max_chars=300,
    recipe=Lazy("converters.models.fish:RECIPE"),
    tokenizer=Lazy("g2p.models.fish:load"),
    network=Lazy("models.fish.model:Fish"),
    half_dtype="bfloat16",
    engine=Lazy("models.fish.generate:FishEngine"),
    notice=Path(__file__).with_name("NOTICE"),
    tags=_TAGS,
    check=_check,
    cloning=lambda bundle: Cloning(min_seconds=1, max_seconds=30, transcript="required", max_clips=5),
    training=Lazy("models.fish.train:TRAINING"),
    exports=Lazy("models.fish.export:components"),
)
SPECS = (_FISH,)
