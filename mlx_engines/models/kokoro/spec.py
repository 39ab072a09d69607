"""How Kokoro plugs into the pipeline."""

import os
from pathlib import Path

from mlx_engines.bundles.catalog.kokoro import language_of
from mlx_engines.contract.spec import EngineInfo, EngineSpec, Lazy
from mlx_engines.options import Speed


def _claims(path: Path) -> bool:
    if not os.path.exists(path):  # noqa: PTH110 (every model's name comes here, and Path.exists may raise)
        return False
    from mlx_engines.converters.models.kokoro.files import is_checkpoint

    return is_checkpoint(path)


_KOKORO = EngineSpec(
    name="kokoro",
    info=EngineInfo(
        name="kokoro",
        summary="Kokoro 82M: small and natural, with 54 voices in eight languages, and blends of them",
        streaming="by segment only: its norms span the whole of one",
        run_on="released weights on a Linux CPU; not on Metal",
        options=(Speed(help="how much faster than the voice's own pace", own=(0.25, 4)),),
        first_chunk=20,
        chunk=80,
        block=256,
    ),
    checkpoint="kokoro*.pth",
    claims=_claims,
    max_chars=300,
    blends=True,
    voice_language=language_of,
    recipe=Lazy("converters.models.kokoro.recipe:RECIPE"),
    tokenizer=Lazy("g2p.models.kokoro.tokenizer:load"),
    network=Lazy("models.kokoro.model:Kokoro"),
    engine=Lazy("models.kokoro.generate:KokoroEngine"),
    exports=Lazy("models.kokoro.export:components"),
)
SPECS = (_KOKORO,)
