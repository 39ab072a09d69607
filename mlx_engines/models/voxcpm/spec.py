"""How VoxCPM plugs into the pipeline."""

import os
from pathlib import Path

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.catalog.voxcpm import FILES, LORA_CONFIG, LORA_FILES
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.voxcpm_tags import PATTERN
from mlx_engines.options import Option, Speed

_SECOND = "voxcpm2"


def _claims(path: Path) -> bool:
    """A LoRA or its folder, or the weights of a model named by themselves."""
    marks = [path / name for name in LORA_FILES]
    if path.name in FILES["model"]:
        marks += [path.with_name(name) for name in FILES["vae"]]
    elif path.name in (*LORA_FILES, LORA_CONFIG):
        marks += [path.with_name(name) for name in LORA_FILES]
    return any(map(os.path.isfile, marks))


def _cloning(bundle: Bundle) -> Cloning:
    transcript_is_optional = bundle.manifest.variant == _SECOND
    return Cloning(min_seconds=1, max_seconds=30, transcript="optional" if transcript_is_optional else "required")


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    variant, options = bundle.manifest.variant, request.options
    if request.prephonemized:
        raise InputError("voxcpm takes phonemes in braces, as {HH AH0 L OW1} or {ni3}{hao3}; leave prephonemized out")
    for name in ("instruct", "cross_lingual"):
        if options.get(name) and variant != _SECOND:
            raise InputError(f"{variant} cannot honour {name}; use the model {_SECOND}")


_VOXCPM = EngineSpec(
    name="voxcpm",
    info=EngineInfo(
        name="voxcpm",
        summary="VoxCPM 0.5B, 1.5 and 2: cloning, voice design and instructions, at up to 48 kHz",
        streaming="a segment's text is read at once; patches and the VAE stream inside it",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Option("instruct", str, "a voice to design, or with a clip how to speak: an emotion, a pace", 0, 500),
            Option("cross_lingual", bool, "leave the clip's transcript out, and with it its accent (default: false)"),
            Option("cfg_scale", float, "how closely to follow the text and the voice (default: 2)", 0.1, 10),
            Option("steps", int, "steps of the flow for each patch (default: 10)", 2, 50),
            Option("max_frames", int, "cut a sentence off at this many patches (default: by its length)", 1, 4096),
            Speed(),
        ),
        first_chunk=2,
        chunk=4,
        block=8,
    ),
    checkpoint="audiovae.*",
    claims=_claims,
    max_chars=300,
    recipe=Lazy("converters.models.voxcpm.recipe:RECIPE"),
    tokenizer=Lazy("g2p.models.voxcpm:load"),
    network=Lazy("models.voxcpm.model:VoxCpm"),
    half_dtype="bfloat16",
    engine=Lazy("models.voxcpm.generate:VoxCpmEngine"),
    tags=PATTERN,
    check=_check,
    cloning=_cloning,
    training=Lazy("models.voxcpm.train:TRAINING"),
    exports=Lazy("models.voxcpm.export:components"),
)
SPECS = (_VOXCPM,)
