"""How Magpie plugs into the pipeline."""

from dataclasses import replace

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.notices import warn
from mlx_engines.options import Option, Speed


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    config = bundle.read_json()
    options = {**config["defaults"], **request.options}
    if options["max_frames"] > config["frame_limit"]:
        raise InputError(f"max_frames must be at most {config['frame_limit']} for {bundle.manifest.variant}")
    if request.options.get("min_frames", 0) > options["max_frames"]:
        raise InputError(f"min_frames is above max_frames, which is {options['max_frames']}; lower it or raise that")
    if request.language == "ja" and (options["temperature"] == 0 or options["top_k"] == 1):
        warn("greedy decoding tends to stall in Japanese; use a temperature above 0 and a top_k above 1")


def _check_coreml(bundle: Bundle, request: Request, voice: Voice) -> None:
    room = bundle.read_json()["defaults"]["max_frames"]
    if request.options.get("max_frames", 0) > room:
        raise InputError(f"the CoreML packages have room for {room} frames; lower max_frames, or use the engine magpie")
    _check(bundle, request, voice)


_MAGPIE = EngineSpec(
    name="magpie",
    info=EngineInfo(
        name="magpie",
        summary="NVIDIA's Magpie-TTS Multilingual: five speakers in nine languages, or twelve in v2607",
        streaming="the text encoder runs per segment; frames and the codec stream inside it",
        run_on="random weights at the released shapes on a Linux CPU; not on released weights, not on Metal",
        options=(
            Option("temperature", float, "0 is greedy (default: the model's own)", 0, 10),
            Option("top_k", int, "sample from this many codes; 0 is all (default: the model's own)", 0, 2024),
            Option("cfg_scale", float, "strength of guidance; 1 is off (default: the model's own)", 0, 10),
            Option("attention_prior", bool, "keep attention moving through the text (default: the model's own)"),
            Option("local_transformer", bool, "pick a frame's codes in turn rather than at once (default: true)"),
            Option("max_frames", int, "cut a sentence off here; 21.5 frames a second (default: 500)", 1, 4096),
            Option("min_frames", int, "do not end a sentence before this many frames (default: 4)", 0, 4096),
            Speed(),
        ),
        first_chunk=8,
        chunk=25,
        block=100,
    ),
    checkpoint="*.nemo",
    max_chars=240,  # 20 seconds at a slow 12 characters a second, where 500 frames are 23
    recipe=Lazy("converters.models.magpie:RECIPE"),
    tokenizer=Lazy("g2p.models.magpie:load"),
    network=Lazy("models.magpie.model:Magpie"),
    engine=Lazy("models.magpie.generate:MagpieEngine"),
    check=_check,
    exports=Lazy("models.magpie.export:components"),
)
_UNITS = ("all", "cpu", "cpu_and_gpu", "cpu_and_ne")
_COREML = replace(
    _MAGPIE,
    name="magpie-coreml",
    bundles_of="magpie",
    info=replace(
        _MAGPIE.info,
        name="magpie-coreml",
        summary="Magpie through CoreML, on macOS 15 or later",
        streaming="as magpie, in multiples of 8 frames",
        run_on="random weights through an evaluator of its packages on Linux; not on released weights, not on CoreML",
        options=(
            *_MAGPIE.info.options,
            Option("compute_units", str, "where CoreML runs (default: all)", choices=_UNITS),
        ),
        chunk=24,
    ),
    engine=Lazy("models.magpie.coreml:CoreMLEngine"),
    check=_check_coreml,
    exports=None,
    runs_packages=True,
)
SPECS = (_MAGPIE, _COREML)
