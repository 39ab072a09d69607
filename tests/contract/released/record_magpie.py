"""`python -m tests.contract.released.record_magpie CHECKOUT`: has a checkout of 7e40eda write `stored.MAGPIE`.

That is a Magpie bundle with its CoreML packages, and what the release's `magpie-coreml` spoke from them.
"""

import shutil
from functools import partial
from unittest import mock

import numpy as np

from tests.contract.released import stored
from tests.contract.released.checkout import running_release
from tests.models.magpie import twin
from tests.support.mil.evaluator import Evaluator

_LEVELS = [2, 2, 2, 2]
_CODES = 16


def record_magpie(scratch):
    import mlx_engines
    from mlx_engines.coreml import runtime

    folder = scratch / "magpie"
    bundle = mlx_engines.convert("magpie", _tiny_twin(scratch), output=folder / "bundle", quantize="fp32", coreml=True)
    with (
        mock.patch.object(runtime, "load_function", lambda package, function, units: Evaluator(package, function)),
        mock.patch.object(runtime, "check_platform", lambda *_: None),
    ):
        tts = mlx_engines.load("magpie-coreml", model=bundle.path, device="cpu")
        spoken = {name: tts.synthesize(stored.TEXT, **own).samples for name, own in stored.MAGPIE_REQUESTS.items()}
    np.savez(folder / "audio.npz", **spoken)
    shutil.make_archive(str(stored.MAGPIE).removesuffix(".tar.xz"), "xztar", folder, owner="root", group="root")


def _tiny_twin(folder):
    """Narrower than the small twin, and with few codes, so that it can be committed."""
    with mock.patch.multiple(twin, _LEVELS=_LEVELS, _VOCABULARY=_CODES + 8, _STOP=_CODES + 1):
        config, _, members = twin.model_parts()
        config |= {"embedding_dim": 8, "local_transformer_hidden_dim": 8}
        config["encoder"] |= {"d_model": 8, "d_ffn": 16, "sa_n_heads": 2}
        config["decoder"] |= {"d_model": 8, "d_ffn": 16, "sa_n_heads": 2, "xa_d_memory": 8, "xa_d_head": 4}
        twin.write_archive(folder / twin.MODEL, config, twin._model_tensors(config, 2362, 9), members)
        codec, tensors = twin.codec_parts()
    codec["audio_decoder"] |= {"resblock_kernel_sizes": [3], "resblock_dilation_sizes": [1]}
    tensors = {
        name: partial(np.reshape, np.int32([1, 2, 4, 8]), (1, 4, 1)) if name.endswith("dim_base_index") else make
        for name, make in tensors.items()
        if "res_blocks" not in name or "res_blocks.0.res_blocks.0" in name
    }
    twin.write_archive(folder / twin.CODEC, codec, tensors)
    return folder / twin.MODEL


if __name__ == "__main__":
    with running_release() as (_, scratch):
        record_magpie(scratch)
