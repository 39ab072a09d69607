"""How Chatterbox plugs into the pipeline."""

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import Cloning, EngineInfo, EngineSpec, Lazy
from mlx_engines.errors import InputError
from mlx_engines.options import Option, Speed

_UNGUIDED = ("chatterbox-turbo", "chatterbox-nano")


def _check(bundle: Bundle, request: Request, voice: Voice) -> None:
    variant = bundle.manifest.variant
    for name in ("exaggeration", "cfg_weight"):
        if variant in _UNGUIDED and name in request.options:
            raise InputError(f"{variant} cannot honour {name}; chatterbox-english and chatterbox-multilingual can")


def _cloning(bundle: Bundle) -> Cloning:
    return Cloning(min_seconds=5 if bundle.manifest.variant in _UNGUIDED else 1, max_seconds=60, transcript="unused")


_CHATTERBOX = EngineSpec(
    name="chatterbox",
    info=EngineInfo(
        name="chatterbox",
        summary="Resemble AI's Chatterbox: clones a voice from a clip; English, Turbo, Nano, and two for 23 languages",
        streaming="the tokens and the flow run per segment; the vocoder and the watermark stream inside it",
        run_on="random weights at full size (its watermark: released weights) on a Linux CPU; not on Metal",
        options=(
            Option("temperature", float, "randomness of the tokens; 0 is greedy (default 0.8)", 0, 5),
            Option("top_k", int, "sample among this many tokens; 0 is all (default 0; Turbo, Nano 1000)", 0, 8194),
            Option("top_p", float, "sample among the tokens that reach this probability (default 1; Turbo, Nano 0.95)"),
            Option("min_p", float, "drop tokens under this share of the likeliest (default 0.05; Turbo, Nano 0)"),
            Option("repetition_penalty", float, "against tokens already used (default 1.2)", 1, 10),
            Option("exaggeration", float, "how emotional the delivery is (default 0.5; not Turbo, Nano)", 0, 2),
            Option(
                "cfg_weight", float, "guidance towards the text; lower is slower (default 0.5; not Turbo, Nano)", 0, 2
            ),
            Option("steps", int, "steps of the flow (default 10; Turbo, Nano 2)", 1, 100),
            Option("max_tokens", int, "most tokens in a segment, at 25 a second (default: by its text)", 1, 1000),
            Option("watermark", bool, "add Resemble's inaudible Perth watermark (default true)"),
            Speed(),
        ),
        first_chunk=16,
        chunk=64,
        block=256,
    ),
    checkpoint="t3_*.safetensors",
    max_chars=300,
    joins_sentences=True,  # the flow solves the voice's prompt again with each segment
    recipe=Lazy("converters.models.chatterbox:RECIPE"),
    tokenizer=Lazy("g2p.models.chatterbox:load"),
    network=Lazy("models.chatterbox.model:Chatterbox"),
    engine=Lazy("models.chatterbox.generate:ChatterboxEngine"),
    check=_check,
    cloning=_cloning,
    exports=Lazy("models.chatterbox.export:components"),
)
SPECS = (_CHATTERBOX,)
