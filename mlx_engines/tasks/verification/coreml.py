"""A bundle's CoreML packages against the MLX functions that they were made from."""

import sys
from pathlib import Path

import numpy as np

from mlx_engines.loading import registry
from mlx_engines.runtime import worker
from mlx_engines.tasks.verification.listening import round_trip
from mlx_engines.tasks.verification.report import NotRun, Verdict
from mlx_engines.tasks.verification.subject import Listener, Subject

MIN_SNR_DB = 20  # the two sides may have had their weights rounded to 8 bits in different ways
_CHUNKS = 3
_CODES = 16  # every codebook has this many; any other whole number, such as a speaker, is 0


def has_coreml() -> bool:
    return sys.platform == "darwin"


def against_mlx(subject: Subject, listener: Listener) -> Verdict:
    """Audio decoders get the same inputs. A whole back end samples from other weights, so it is listened to."""
    if not has_coreml():
        raise NotRun("CoreML runs on macOS only")
    from mlx_engines.loading.coreml.write import IN_BUNDLE
    from mlx_engines.runtime import coreml as runtime
    from mlx_engines.runtime.coreml import DESCRIPTION_NAME

    manifest = subject.bundle.manifest
    if f"{IN_BUNDLE}/{DESCRIPTION_NAME}" not in manifest.files:
        raise NotRun("the bundle has no CoreML packages; `speech convert --coreml` adds them")
    runtime.check_platform("this check", manifest.engine)
    subject.unload()
    ratios = worker.run(lambda: _decoders(subject, subject.bundle.path / IN_BUNDLE))
    verdicts = [(snr >= MIN_SNR_DB, f"{name}: {snr:.0f} dB (bound {MIN_SNR_DB})") for name, snr in ratios.items()]
    for other in registry.SPECS.values():
        if other.bundles_of == manifest.engine:
            try:
                passed, detail = round_trip(subject, listener, subject.language, other.name)
            except NotRun as reason:
                passed, detail = True, f"not run, as {reason}"
            verdicts.append((passed, f"{other.name}: {detail}"))
    if not ratios:
        raise NotRun("the packages hold no audio decoder")
    return all(passed for passed, _ in verdicts), "; ".join(detail for _, detail in verdicts)


def _decoders(subject: Subject, folder: Path) -> dict[str, float]:
    """Each audio decoder's signal-to-noise ratio, over chunks of seeded input with its state carried."""
    import mlx.core as mx

    from mlx_engines.loading.coreml.trace import declared
    from mlx_engines.nn.export.declare import NEXT
    from mlx_engines.runtime.coreml import Packages

    packages, generator, ratios = Packages.open(folder, "all"), np.random.default_rng(0), {}
    for component in declared(registry.SPECS[subject.bundle.manifest.engine], subject.bundle):
        facts = component.facts
        if "streamed" not in facts:
            continue
        ours = theirs = {name: np.zeros(port.shape, port.dtype) for name, port in component.state.items()}
        expected, found = [], []
        for _ in range(_CHUNKS + facts["delay"] // (facts["frames"] * facts["hop"])):
            inputs = {
                name: generator.integers(0, _CODES if name in facts["streamed"] else 1, port.shape, np.int32)
                if port.dtype == "int32"
                else generator.standard_normal(port.shape, np.float32)
                for name, port in component.inputs.items()
            }
            if "count" in inputs:
                inputs["count"] = np.array([facts["frames"]], np.int32)
            results = component.function(**{name: mx.array(value) for name, value in (inputs | ours).items()})
            predicted = packages.call(component.name, inputs | theirs)
            ours = {name: np.array(results[NEXT + name]) for name in ours}
            theirs = {name: predicted[NEXT + name] for name in theirs}
            expected.append(np.array(results["audio"], np.float64).ravel())
            found.append(predicted["audio"].ravel())
        signal, other = (np.concatenate(pieces)[facts["delay"] :] for pieces in (expected, found))
        ratios[component.name] = float(
            10 * np.log10(np.square(signal).sum() / (np.square(signal - other).sum() + 1e-20))
        )
    return ratios
