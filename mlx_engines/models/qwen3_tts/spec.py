"""How Qwen3-TTS plugs into the pipeline."""

from pathlib import Path

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.options import Option, Speed

_PRESETS = "qwen3-tts-0.6b-customvoice or qwen3-tts-1.7b-customvoice"
_CLONERS = "qwen3-tts-0.6b-base or qwen3-tts-1.7b-base"
_INSTRUCTED = "qwen3-tts-1.7b-customvoice (a preset's manner) or qwen3-tts-1.7b-voicedesign (a new voice)"


def _recognizes(path: Path) -> bool:
    try:
        with (path / "config.json" if path.is_dir() else path.with_name("config.json")).open("rb") as file:
            return b'"qwen3_tts"' in file.read(2**20)
    except OSError:
        return False


def _is(bundle: Bundle, *kinds: str) -> bool:
    """From the manifest, which is in memory: a request reads no file."""
    return bundle.manifest.variant.endswith(kinds)


def _cloning(bundle: Bundle) -> Cloning:
    if not _is(bundle, "base"):
        raise InputError(f"{bundle.manifest.variant} cannot clone a voice; use the model {_CLONERS}")
    return Cloning(min_seconds=1, max_seconds=30, transcript="optional")


def _voice_hint(bundle: Bundle) -> str | None:
    needed = "a voice_sample or a saved voice" if _is(bundle, "base") else "instruct, to describe one"
    return None if _is(bundle, "customvoice") else f"give {needed}, or for presets use the model {_PRESETS}"


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    variant = bundle.manifest.variant
    instructed = bool(request.options.get("instruct", "").strip())
    if request.prephonemized:
        raise InputError(f"{variant} reads text, not phonemes; leave prephonemized out")
    if instructed and _is(bundle, "base", "0.6b-customvoice"):
        raise InputError(f"{variant} takes no instruct; use the model {_INSTRUCTED}")
    if not (_is(bundle, "customvoice") or voice.references or instructed):
        raise InputError(f"{variant} has no voice of its own; {_voice_hint(bundle)}")


_QWEN3_TTS = EngineSpec(
    name="qwen3-tts",
    info=EngineInfo(
        name="qwen3-tts",
        summary="Qwen3-TTS, 0.6B and 1.7B, in ten languages: nine presets, voices from a description, and cloning",
        streaming="frames and the codec stream inside each segment",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Option("instruct", str, "how to speak, or for VoiceDesign who speaks (1.7B only)", 0, 2000),
            Option("auto_language", bool, "leave the language to the model, as for mixed text (default: false)"),
            Option("temperature", float, "0 is greedy (default: the model's own)", 0, 10),
            Option("top_k", int, "sample from this many codes; 0 is all (default: the model's own)", 0, 2048),
            Option("top_p", float, "sample from this much of the probability (default: the model's own)", 0, 1),
            Option("subtalker_temperature", float, "temperature, for the codebooks after the first alone", 0, 10),
            Option("subtalker_top_k", int, "top_k, for the codebooks after the first alone", 0, 2048),
            Option("subtalker_top_p", float, "top_p, for the codebooks after the first alone", 0, 1),
            Option("repetition_penalty", float, "on the first codebook; 1 is off (default: the model's own)", 1, 10),
            Option("max_frames", int, "cut a sentence off here; 12.5 a second (default: 40, and 10 a token)", 1, 8192),
            Speed(),
        ),
        first_chunk=6,
        chunk=12,
        block=50,
    ),
    checkpoint="model*.safetensors",
    recognizes=_recognizes,
    max_chars=300,
    recipe=Lazy("converters.models.qwen3_tts:RECIPE"),
    tokenizer=Lazy("g2p.models.qwen3_tts:load"),
    network=Lazy("models.qwen3_tts.model:Qwen3Tts"),
    half_dtype="bfloat16",
    engine=Lazy("models.qwen3_tts.generate:Qwen3TtsEngine"),
    check=_check,
    cloning=_cloning,
    voice_hint=_voice_hint,
    training=Lazy("models.qwen3_tts.train:TRAINING"),
    exports=Lazy("models.qwen3_tts.export:components"),
)
SPECS = (_QWEN3_TTS,)
