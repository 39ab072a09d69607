"""What the narrower precisions cost on the released weights, and that each language is heard as itself."""

import json
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines.audio.reader import resample_blocks
from mlx_engines.bundles.catalog.kokoro import language_of
from mlx_engines.converters.models.kokoro.recipe import SAMPLE_RATE
from mlx_engines.models.kokoro.source import HarmonicSource
from mlx_engines.tasks.scoring import score
from tests.benchmarks.half_precision import products_by_blas
from tests.models.kokoro import cases, environment
from tests.models.piper.cases import SENTENCES
from tests.models.whisper.checks import end_to_end
from tests.support import precision

pytestmark = pytest.mark.reference


def word_errors(label, clips):
    """Five sentences at a time, which fit in one of Whisper's windows."""
    recognizer, errors, words = mlx_engines.load_recognizer("whisper-base", quantize="fp32"), 0, 0
    for first in range(0, len(clips), 5):
        audio = end_to_end(
            *(piece for clip in clips[first : first + 5] for piece in (*resample_blocks([clip], 16_000), 0.2))
        )
        found = score(" ".join(SENTENCES[first : first + 5]), recognizer.transcribe(audio, language="en").text, "en")
        errors, words = errors + found.errors, words + found.length
    print(f"{label}: {errors} errors in {words} words, {errors / words:.1%}")
    return errors / words


def test_word_errors_beside_onnxruntimes(tmp_path):
    released = environment.released()
    lines = [" ".join(own.phonemes for own in mlx_engines.phonemize(text, released)) for text in SENTENCES]
    (tmp_path / "lines.json").write_text(json.dumps(lines))
    arguments = released, tmp_path / "lines.json", "af_heart", tmp_path / "clips.npz"
    environment.KOKORO.run("tests.models.kokoro.reference_graph", "speak_all", *arguments)
    # The export is 1.5 times as loud as upstream's model.
    theirs = [mlx_engines.Audio(clip / 1.5, SAMPLE_RATE) for clip in np.load(tmp_path / "clips.npz").values()]
    rates = {"onnxruntime": word_errors("onnxruntime", theirs)}
    for quantize in ("int8", "int4"):
        tts = mlx_engines.load(released, quantize=quantize)
        rates[quantize] = word_errors(quantize, [tts.synthesize(text, seed=1) for text in SENTENCES])
    assert rates["onnxruntime"] < 0.05
    assert rates["int8"] <= rates["onnxruntime"] + 0.01


@pytest.mark.parametrize("source", ["its own", "float32's"])
def test_half_precision_is_nearer_to_float32_than_int8(source):
    """With the same durations. A slightly other pitch moves the source's phase, which hides the other errors."""
    released, errors, excite, spectra = environment.released(), [], HarmonicSource.excitation, []

    def excitation(*arguments):
        spectra.append(excite(*arguments))
        return spectra[-1 if source == "its own" else 0]

    with mock.patch.object(HarmonicSource, "excitation", excitation), products_by_blas():
        exact = precision.run(mlx_engines.load(released, quantize="fp32"), cases.TEXT, {})
        for quantize, dtype in (("fp16", "float16"), ("int8", "float32"), ("int4", "float32")):
            found = precision.run(mlx_engines.load(released, quantize=quantize, dtype=dtype), cases.TEXT, {}, exact)
            errors.append(precision.mel_error(found, exact, SAMPLE_RATE))
            print(f"{quantize} in {dtype}, with {source} source: {errors[-1]:.2f} dB of mel")
    assert errors[0] <= errors[1]


@pytest.mark.parametrize(
    "voice", ["bf_emma", "ef_dora", "ff_siwis", "hf_alpha", "if_sara", "jf_alpha", "pf_dora", "zf_xiaobei"]
)
def test_whisper_knows_each_language(voice):
    language = language_of(voice)
    text = cases.sentences()[language][3]
    audio = mlx_engines.load(environment.released()).synthesize(text, voice=voice, seed=1)
    heard = mlx_engines.transcribe(audio, model="whisper-base")
    found = score(text, heard.text, language)
    print(f"{voice}: {found.errors} errors in {found.length} {found.unit}s: {heard.text}")
    assert heard.language == language.partition("-")[0]
