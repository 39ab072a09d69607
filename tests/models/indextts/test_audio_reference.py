"""The networks around the GPT against the reference itself: small, for the committed outputs, and at full size."""

import math
import shutil

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.audio.clip import Audio
from mlx_engines.dsp.matcha import MelConfig, matcha_log_mel
from tests.models.indextts import cases_audio as cases
from tests.models.indextts import checks_audio as checks
from tests.models.indextts import twin_audio as twins
from tests.models.indextts.environment import INDEXTTS
from tests.support.packages import snr
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference


def reference_outputs(folder, version, size):
    INDEXTTS.run("tests.models.indextts.reference_audio", folder, version, folder / "outputs.npz", size)
    with np.load(folder / "outputs.npz") as file:
        return dict(file)


@pytest.mark.parametrize("version", checks.VERSIONS)
def test_the_reference_still_gives_the_committed_outputs(version, tmp_path, regenerate):
    fresh = reference_outputs(checks.write(tmp_path, version), version, "small")
    check_committed(f"indextts-audio-{version}", fresh, regenerate)


def test_full_twins_are_as_large_as_the_released_files():
    """Those that hold nothing but float32 weights. The rest of a file is names and headers."""
    sizes = twins.Sizes()
    for layout, released in (
        (twins.w2v_bert(sizes), 2_322_063_736),
        (twins.codec(sizes, "2"), 177_183_712),
        (twins.bigvgan(sizes, sizes.mel_stages, 80), 449_228_171),
        (twins.ecapa(twins.bigvgan(sizes, sizes.latent_stages, 1280, sizes.speaker), sizes), 536_176_992),
    ):
        spare = (released - 4 * sum(map(math.prod, layout.shapes.values()))) / len(layout)
        print(f"{len(layout)} tensors, and {spare:.0f} bytes beside each")
        assert 80 < spare < 500


@pytest.fixture(scope="module", params=checks.VERSIONS)
def full(request, tmp_path_factory):
    folder = checks.write(tmp_path_factory.mktemp("full"), request.param, full=True)
    yield request.param, folder, checks.convert(folder, request.param)
    shutil.rmtree(folder)


def test_at_full_size(full):
    version, folder, bundle = full
    expected = reference_outputs(folder, version, "full")
    comparison = checks.Comparison(checks.load(bundle), version, expected, full=True)
    comparison.listening("odd")
    for name in cases.FLOWS if version != "1.5" else ():
        comparison.flow(name)
    comparison.vocoder([5, 40, 40])


def test_what_narrower_weights_cost(full):
    """From a clip and given codes: the flow's mel, and the mel of the vocoder's audio from one input for all."""
    version, folder, bundle = full

    def outputs(bundle):
        network = checks.load(bundle)
        voice = network.listen(Audio(*cases.clip("odd")))
        found = {"voice": voice["speaker" if version == "1.5" else "features"]}
        if version != "1.5":
            codes, latents, _ = checks.flow_inputs(network, version, "default")
            found["flow"] = checks.returned(network.solve(codes, latents, voice, mx.random.key(0), steps=10))
        if version == "2":
            found["codes"] = voice["codes"]
        (found["audio"],) = checks.vocode(network, cases.vocoder_input(version, network.vocoder.input_dims)[:, :40])
        found["audio's mel"] = matcha_log_mel(mx.array(found["audio"]), MelConfig(22_050, 1024, 256))
        return {name: np.array(value) for name, value in found.items()}

    exact = outputs(bundle)
    for quantize in ("fp16", "int8", "int4"):
        narrow = checks.convert(folder, version, quantize)
        size = sum(narrow.file(name).stat().st_size for name in narrow.weight_files)
        print(f"{version} {quantize}: {size / 1e6:.0f} MB")
        for name, value in outputs(narrow).items():
            if name == "codes":
                print(f"  codes: {np.mean(value == exact[name]):.1%} are the same")
                continue
            print(f"  {name}: {snr(value, exact[name]):.1f} dB, mean error {np.abs(value - exact[name]).mean():.4f}")
            assert snr(value, exact[name]) > 20, name
