from functools import cache

import pytest

import mlx_engines
from tests.models.magpie import twin as twins


@pytest.fixture(scope="package")
def archive(tmp_path_factory):
    """A small twin of a release, with changes to its inference_parameters."""

    @cache
    def write(variant="v2602", **changes):
        folder = tmp_path_factory.mktemp(f"magpie-{variant}")
        if not changes:
            return twins.write(folder, variant)
        config, tensors, members = twins.model_parts(variant)
        config["inference_parameters"] |= changes
        twins.write_archive(folder / twins.MODEL, config, tensors, members)
        (folder / twins.CODEC).symlink_to(write(variant).with_name(twins.CODEC))
        return folder / twins.MODEL

    return lambda variant="v2602", **changes: write(variant, **changes)


@pytest.fixture(scope="package")
def exact(archive):
    """That twin, loaded in float32."""
    load = cache(lambda path: mlx_engines.load(path, quantize="fp32"))
    return lambda variant="v2602", **changes: load(archive(variant, **changes))
