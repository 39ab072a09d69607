"""A bundle's tokenizer, which reads both the text and a reference's transcript."""

from dataclasses import replace
from functools import cache
from weakref import WeakValueDictionary

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.g2p.models.gpt_sovits import GptSovitsTokenizer
from mlx_engines.g2p.models.gpt_sovits.mandarin import Polyphones
from mlx_engines.runtime import worker

# By the bundle's identity, which cannot pass to another object while its tokenizer refers to it.
_LOADED: WeakValueDictionary[int, GptSovitsTokenizer] = WeakValueDictionary()


def new_tokenizer(bundle: Bundle, polyphones: Polyphones | None) -> GptSovitsTokenizer:
    tokenizer = _LOADED[id(bundle)] = GptSovitsTokenizer(
        lambda name: bundle.file(name).read_bytes(),
        lambda name: name in bundle.manifest.files,
        polyphones,
        is_v1=bundle.read_json()["version"] == "v1",
    )
    return tokenizer


def tokenizer_of(bundle: Bundle) -> GptSovitsTokenizer:
    """The loaded model's own. Without one, G2PW alone is loaded, and only when Mandarin comes."""
    if tokenizer := _LOADED.get(id(bundle)):
        return tokenizer
    load = cache(lambda: worker.run(lambda: _polyphones_alone(bundle)))
    return new_tokenizer(bundle, (lambda clause: load()(clause)) if "g2pw.json" in bundle.manifest.files else None)


def _polyphones_alone(bundle: Bundle) -> Polyphones:
    from mlx_engines.models.gpt_sovits import polyphones
    from mlx_engines.nn.compute import Compute
    from mlx_engines.nn.weights import loading
    from mlx_engines.runtime import device

    others = {name for name in bundle.weight_files if not name.startswith("g2pw")}
    files = {name: entry for name, entry in bundle.manifest.files.items() if name not in others}
    part = replace(bundle, manifest=replace(bundle.manifest, files=files))
    compute = Compute.of_path(device.compute_path(device.choose(None)))
    with loading(part, packed=compute.packed) as weights:
        network = polyphones.G2pw(weights / "g2pw")
    compute.apply(network)
    return polyphones.Polyphones(network, bundle)
