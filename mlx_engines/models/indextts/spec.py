"""How IndexTTS plugs into the pipeline."""

from pathlib import Path

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.indextts.marks import PATTERN
from mlx_engines.models.indextts.emotion_weights import EMOTIONS, read_emotion
from mlx_engines.notices import warn
from mlx_engines.options import Option, Speed

_FIRST = "indextts-1.5"
_EMOTION_SOURCES = ("emotion", "emotion_sample", "emotion_text")
_ONLY_IN = dict.fromkeys((*_EMOTION_SOURCES, "emotion_strength", "steps", "guidance"), ("indextts-2.5", "indextts-2"))
_HEARD_SECONDS = 15  # of a clip, after version 1.5
_VOICE_HINT = "give a voice_sample or a saved voice"


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    variant, options = bundle.manifest.variant, request.options
    if request.prephonemized:
        raise InputError(f"{variant} reads text, not phonemes; leave prephonemized out")
    if not voice.references:
        raise InputError(f"{variant} has no voice of its own; {_VOICE_HINT}")
    for name, able in _ONLY_IN.items():
        if name in options and variant not in able:
            raise InputError(f"{variant} cannot honour {name}; {' and '.join(able)} can")
    sources = [name for name in _EMOTION_SOURCES if name in options]
    if len(sources) > 1:
        raise InputError(f"give {sources[0]} or {sources[1]}, not both")
    if "emotion_strength" in options and not sources:
        raise InputError(f"emotion_strength needs one of {', '.join(_EMOTION_SOURCES)}")
    if "max_tokens" in options and options["max_tokens"] > (most := bundle.read_json()["gpt"]["max_codes"]):
        raise InputError(f"max_tokens must be at most {most} for {variant}")
    for name, clip in (("voice sample", voice.references[0].audio), ("emotion sample", options.get("emotion_sample"))):
        if variant != _FIRST and clip is not None and clip.duration > _HEARD_SECONDS:
            warn(f"{variant} hears only the first {_HEARD_SECONDS} s of the {name}, which has {clip.duration:.1f}")


def _cloning(bundle: Bundle) -> Cloning:
    return Cloning(min_seconds=1, max_seconds=50 if bundle.manifest.variant == _FIRST else 60, transcript="unused")


_INDEXTTS = EngineSpec(
    name="indextts",
    info=EngineInfo(
        name="indextts",
        summary="bilibili's IndexTTS 1.5, 2 and 2.5: cloning with no transcript, and emotion apart from the voice",
        streaming="the beams and the flow run per segment; the vocoder streams inside it",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Option("emotion", str, f"weights, as in happy=0.6, of {', '.join(EMOTIONS)}", 0, 200, read=read_emotion),
            Option("emotion_sample", Audio, "a clip whose emotion to take, in any voice", 1, 60),
            Option("emotion_text", str, "words that describe the emotion; fetches another model", 0, 2000),
            Option("emotion_strength", float, "how much of any of these three to apply (default: 1)"),
            Speed(help="how much faster than the clip's pace (default: 1)", own=(0.5, 2), own_in=("indextts-2.5",)),
            Option("beams", int, "sequences sampled side by side, of which the likeliest wins (default: 3)", 1, 10),
            Option("temperature", float, "0 draws nothing (default: 0.8; version 1.5: 1)", 0, 2),
            Option("top_k", int, "sample from this many codes; 0 is all (default: 30)", 0, 8194),
            Option("top_p", float, "sample from this much of the probability (default: 0.8)"),
            Option("repetition_penalty", float, "against codes already used (default: 10)", 0.1, 20),
            Option("length_penalty", float, "above 0, longer beams are favoured (default: 0)", -2, 2),
            Option("max_tokens", int, "most speech codes in a segment (default: by its text)", 1, 1815),
            Option("steps", int, "steps of the flow (default: 25; not version 1.5)", 1, 100),
            Option("guidance", float, "of the flow (default: 0.7; not version 1.5)", 0, 5),
        ),
        first_chunk=24,
        chunk=128,
        block=256,
    ),
    checkpoint="gpt.pth",
    max_chars=180,
    joins_sentences=True,  # the flow solves the voice's prompt again with each segment
    recipe=Lazy("converters.models.indextts.recipe:RECIPE"),
    tokenizer=Lazy("g2p.models.indextts.tokenizer:load"),
    network=Lazy("models.indextts.model:IndexTts"),
    half_dtype="bfloat16",
    engine=Lazy("models.indextts.generate:IndexTtsEngine"),
    notice=Path(__file__).with_name("NOTICE"),
    tags=PATTERN,
    check=_check,
    cloning=_cloning,
    voice_hint=lambda bundle: _VOICE_HINT,
    exports=Lazy("models.indextts.export:components"),
)
SPECS = (_INDEXTTS,)
