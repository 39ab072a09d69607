"""How Piper plugs into the pipeline."""

from mlx_engines.contract.spec import EngineInfo, EngineSpec, Lazy
from mlx_engines.options import Option, Speed

_PIPER = EngineSpec(
    name="piper",
    info=EngineInfo(
        name="piper",
        summary="Piper's VITS voices: small and fast, one language each",
        streaming="the encoder and durations run per segment; the flow and vocoder stream inside it",
        run_on="released weights on a Linux CPU; not on Metal",
        options=(
            Speed(help="how much faster than the voice's own pace", own=(0.25, 4)),
            Option("noise_scale", float, "variation in the sound (default: the voice's own)", 0, 2),
            Option("noise_w", float, "variation in the rhythm (default: the voice's own)", 0, 2),
        ),
        first_chunk=24,
        chunk=96,
        block=256,
    ),
    checkpoint="*.onnx",
    max_chars=300,
    recipe=Lazy("converters.models.piper:RECIPE"),
    tokenizer=Lazy("g2p.models.piper:load"),
    network=Lazy("models.piper.model:Piper"),
    engine=Lazy("models.piper.generate:PiperEngine"),
    exports=Lazy("models.piper.export:components"),
)
SPECS = (_PIPER,)
