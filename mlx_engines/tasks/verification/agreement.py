"""Checks that compare samples: two runs, two chunkings, two forms of the weights, two devices."""

import math
from typing import Any

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.manifest import AFFINE_BITS
from mlx_engines.tasks.verification.report import NotRun, Verdict, describe_device, memory, tf32_allowed
from mlx_engines.tasks.verification.subject import Subject

SAME_FORM = 1e-4  # of full scale
# Other kernels round differently, and a vocoder's sines and phases magnify that. A wrong kernel errs by the whole peak.
OTHER_FORM = 1e-2  # of the peak
_TF32_SLACK = 10
_SILENT = 1e-3
_SECONDS = 2.0
_SECONDS_PACKED_ON_CPU = 0.5
_MOST_PACKED_ON_CPU = 10**9  # parameters


def difference(ours: Audio, theirs: Audio, bound: float) -> Verdict:
    count = min(len(ours.samples), len(theirs.samples))
    if not count or np.abs(ours.samples).max() < _SILENT:
        return False, "the audio is silent"
    errors = np.abs(ours.samples[:count] - theirs.samples[:count])
    if errors.max() > bound:
        parting = int(np.argmax(errors > bound)) / ours.sample_rate
        return False, f"they part at {parting:.2f} s of {ours.duration:.2f} s, by up to {errors.max():.1e}"
    if len(ours.samples) != len(theirs.samples):
        return False, f"{len(ours.samples)} samples against {len(theirs.samples)}"
    return True, f"within {errors.max():.1e} over {ours.duration:.2f} s (bound {bound:.0e})"


def _slack(subject: Subject) -> int:
    return _TF32_SLACK if subject.device == "gpu" and tf32_allowed() else 1


def repeatable(subject: Subject) -> Verdict:
    first, again, other = (subject.opening(subject.tts(), subject.sentence, _SECONDS, seed=seed) for seed in (1, 1, 2))
    same, detail = difference(first, again, SAME_FORM)
    if not same:
        return False, f"one seed, twice: {detail}"
    if difference(first, other, SAME_FORM)[0]:
        return False, "another seed gives the same audio"
    return True, f"one seed, twice: {detail}; another seed differs"


def streamed(subject: Subject) -> Verdict:
    tts = subject.tts(exact=True)
    # Sizes that no default uses. Speech too short to have a seam at those is streamed frame by frame.
    for first, later in ((tts.engine.first_chunk // 2 + 1, tts.engine.chunk // 2 + 1), (1, 1)):
        stream = tts.stream(subject.sentence, **subject.settings({"first_chunk": first, "chunk": later}))
        if len(chunks := [chunk.samples for chunk in stream]) > 1:
            break
    else:
        raise NotRun("the sentence came in one chunk")
    joined = Audio(np.concatenate(chunks), tts.sample_rate)
    whole = tts.synthesize(subject.sentence, **subject.settings({}))
    same, detail = difference(whole, joined, SAME_FORM * _slack(subject))
    return same, f"{len(chunks)} chunks: {detail}"


def packed(subject: Subject) -> Verdict:
    tensors = subject.bundle.manifest.tensors.values()
    if not any(len(t.shape) == 2 and t.rows_divide and t.precision in AFFINE_BITS for t in tensors):
        raise NotRun("the bundle has no matrix that stays packed")
    on_cpu = subject.device == "cpu"
    if on_cpu and _parameters(subject) > _MOST_PACKED_ON_CPU:
        raise NotRun("packed products of this size take too long on a CPU")
    return _two_forms(subject, {"packed": False}, {"packed": True}, _SECONDS_PACKED_ON_CPU if on_cpu else _SECONDS)


def devices(subject: Subject) -> Verdict:
    if subject.device == "cpu":
        raise NotRun("the CPU was chosen" if describe_device(None)[0] == "gpu" else "MLX finds no GPU")
    return _two_forms(subject, {"device": "cpu", "packed": False}, {"device": "gpu", "packed": False}, _SECONDS)


def _parameters(subject: Subject) -> int:
    return sum(math.prod(tensor.shape) for tensor in subject.bundle.manifest.tensors.values())


def _two_forms(subject: Subject, trusted: dict[str, Any], tried: dict[str, Any], seconds: float) -> Verdict:
    """Both forms draw the same noise, so they choose the same tokens unless rounding tips a near tie.

    After such a flip the audio is unrelated. That is rare and depends on the seed, while a fault does not:
    so when the first seed parts, two more must both agree.
    """
    if (needed := 4 * _parameters(subject)) > 0.6 * memory():
        raise NotRun(f"the expanded weights need {needed / 2**30:.0f} GB of memory")

    def compare(*seeds: int) -> list[Verdict]:
        expected, found = (
            [subject.opening(subject.tts(**form, exact=True), subject.sentence, seconds, seed=seed) for seed in seeds]
            for form in (trusted, tried)
        )
        bounds = (OTHER_FORM * _slack(subject) * float(np.abs(audio.samples).max(initial=0)) for audio in expected)
        return list(map(difference, expected, found, bounds))

    verdicts = compare(1)
    if verdicts[0][0]:
        return verdicts[0]
    verdicts += compare(2, 3)
    details = "; ".join(f"seed {seed}: {detail}" for seed, (_, detail) in enumerate(verdicts, 1))
    return all(same for same, _ in verdicts[1:]), details
