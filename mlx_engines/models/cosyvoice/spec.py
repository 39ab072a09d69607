"""How CosyVoice plugs into the pipeline."""

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.cosyvoice_tags import PATTERN
from mlx_engines.options import Option, Speed

_INSTRUCTED = "cosyvoice3 or cosyvoice2 with a clip, or cosyvoice-300m-instruct with a preset"


def _voice_hint(bundle: Bundle) -> str | None:
    hint = "give a voice_sample or a saved voice, or for presets use the model cosyvoice-300m-sft"
    return hint if bundle.manifest.voices == ("cloned",) else None


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    variant = bundle.manifest.variant
    if request.prephonemized:
        raise InputError(f"{variant} reads text, not phonemes; leave prephonemized out")
    if not voice.references and (hint := _voice_hint(bundle)):
        raise InputError(f"{variant} has no voice of its own; {hint}")
    instructs = not variant.startswith("cosyvoice-300m") or (variant.endswith("instruct") and not voice.references)
    if request.options.get("instruct", "").strip() and not instructs:
        raise InputError(f"{variant} takes no instruct with this voice; use the model {_INSTRUCTED}")


_COSYVOICE = EngineSpec(
    name="cosyvoice",
    info=EngineInfo(
        name="cosyvoice",
        summary="CosyVoice 1, 2 and 3: cloning across languages, presets, instructions and voice conversion",
        streaming="versions 2 and 3 stream tokens, flow and vocoder inside a segment; version 1 only its vocoder",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Option("instruct", str, "how to speak: an emotion, a dialect, a pace", 0, 2000),
            Option("cross_lingual", bool, "leave the clip's transcript out, and with it its accent (default: false)"),
            Speed(help="other than 1, audio starts after a segment's last token (default: 1)", own=(0.5, 2)),
            Option("temperature", float, "0 is greedy (default: 1)", 0, 5),
            Option("top_k", int, "sample from this many tokens; 0 is all (default: the model's own)", 0, 4096),
            Option("top_p", float, "sample from this much of the probability (default: the model's own)", 0, 1),
            Option("steps", int, "steps of the flow (default: 10)", 1, 32),
            Option("full_attention", bool, "solve a segment's flow at once, with no cache (default: false)"),
            Option("max_tokens", int, "most speech tokens in a segment (default: 20 for each of its text)", 1, 2000),
        ),
        first_chunk=50,
        chunk=100,
        block=256,
    ),
    checkpoint="cosyvoice*.yaml",
    max_chars=240,
    recipe=Lazy("converters.models.cosyvoice.recipe:RECIPE"),
    tokenizer=Lazy("g2p.models.cosyvoice:load"),
    network=Lazy("models.cosyvoice.model:CosyVoice"),
    half_dtype="bfloat16",
    engine=Lazy("models.cosyvoice.generate:CosyVoiceEngine"),
    tags=PATTERN,
    check=_check,
    cloning=lambda bundle: Cloning(min_seconds=1, max_seconds=30, transcript="optional"),
    voice_hint=_voice_hint,
    max_conversion_seconds=30,
    training=Lazy("models.cosyvoice.train:TRAINING"),
    exports=Lazy("models.cosyvoice.export:components"),
)
SPECS = (_COSYVOICE,)
