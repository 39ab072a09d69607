"""How F5-TTS and E2-TTS plug into the pipeline."""

import os
from pathlib import Path

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.options import Option, Speed

MAX_SECONDS = 30  # the longest recordings that the models were trained on
_CLONING = Cloning(1, 12, "required")
_GIVE_A_CLIP = (
    f"give a clip of {_CLONING.min_seconds} to {_CLONING.max_seconds} s with --voice-sample and its words with "
    "--voice-text, or a saved voice"
)


def _recognizes(path: Path) -> bool:
    if not os.path.exists(path):  # noqa: PTH110 (every model's name comes here, and Path.exists may raise)
        return False
    from mlx_engines.converters.models.f5_tts.files import is_checkpoint

    return is_checkpoint(path)


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    if not voice.references:
        raise InputError(f"F5-TTS has no built-in voice, even when fine-tuned; {_GIVE_A_CLIP}")


_F5_TTS = EngineSpec(
    name="f5-tts",
    info=EngineInfo(
        name="f5-tts",
        summary="F5-TTS and E2-TTS: clone a short clip in English and Mandarin, edit recordings, and run fine-tunes",
        streaming="the flow runs per segment; the vocoder streams after it",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Speed(help="how much faster than the clip's pace (default: 1)", own=(0.3, 2)),
            Option("steps", int, "steps of the flow (default: 32)", 1, 128),
            Option("guidance", float, "0 is off, and halves the work (default: 2)", 0, 10),
            Option("sway", float, "below 0, more of the steps are taken near the noise (default: -1)", -1, 1),
        ),
        first_chunk=24,
        chunk=96,
        block=512,
    ),
    checkpoint="model_*.safetensors",
    recognizes=_recognizes,
    claims=_recognizes,  # a fine-tune may have any name
    max_chars=200,
    joins_sentences=True,
    recipe=Lazy("converters.models.f5_tts.recipe:RECIPE"),
    tokenizer=Lazy("g2p.models.f5_tts:load"),
    network=Lazy("models.f5_tts.model:F5TTS"),
    engine=Lazy("models.f5_tts.generate:F5Engine"),
    check=_check,
    cloning=lambda bundle: _CLONING,
    max_edit_seconds=MAX_SECONDS,
    training=Lazy("models.f5_tts.train:TRAINING"),
    exports=Lazy("models.f5_tts.export:components"),
)
SPECS = (_F5_TTS,)
