"""s2.cpp's models and voices."""

import json
import shutil
from unittest import mock

import gguf
import mlx.core as mx
import numpy as np
import pytest
from safetensors.numpy import load_file

import mlx_engines
from mlx_engines import SpeechWarning
from mlx_engines.bundles import voices
from mlx_engines.bundles.download import HubFile
from mlx_engines.converters.formats.gguf_file import read_gguf
from mlx_engines.models.fish.generate import FishEngine
from mlx_engines.synthesis.voices.library import references_of
from tests.models.fish import cases, s2cpp_twin, twin
from tests.models.fish.s2cpp_twin import s2voice, write_gguf
from tests.models.released_configs import folder_of
from tests.support.commands import speech
from tests.support.parity import assert_module_matches

pytestmark = pytest.mark.filterwarnings("ignore:a sentence was cut off")
EXPECTED = np.load(cases.__file__.replace("cases.py", "expected/fish.npz"))


@pytest.fixture(autouse=True)
def home(bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="module")
def f16(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("gguf"))


def decibels(ours, theirs):
    return 10 * np.log10(np.square(theirs).sum() / np.square(ours - theirs).sum())


def convert(source, folder, *flags):
    return speech("convert", "fish", source, "-o", folder / "bundle", "--quantize", "fp32", *flags)


def test_an_f16_file_is_the_release_in_half_precision(f16, bundle):
    converted = mlx_engines.fetch_model(f16, quantize="fp32")
    ours, theirs = (json.loads((path / "config.json").read_text()) for path in (converted, bundle))
    for name in ("slow", "fast"):
        assert ours[name].pop("eps") == np.float32(theirs[name].pop("eps"))
    assert ours == theirs
    for file in bundle.glob("*.safetensors"):
        found, released = load_file(converted / file.name), load_file(file)
        assert found.keys() == released.keys()
        for name in found.keys() - {"slow.text.weight", "slow.speech.weight"}:  # whose rows the twin retouches
            np.testing.assert_allclose(found[name], released[name], rtol=2**-10, atol=1e-7, err_msg=name)


@pytest.mark.parametrize("kind", s2cpp_twin.KINDS[1:])
def test_each_quantisation_is_read_as_ggml_reads_it(kind, tmp_path):
    path = write_gguf(tmp_path, kind, width=256, keep=lambda name: name == "embeddings.weight")
    (stored,) = gguf.GGUFReader(path).tensors
    expected, file = gguf.dequantize(stored.data, stored.tensor_type), read_gguf(path, "fish-speech")
    assert expected.std() > 1e-4
    np.testing.assert_array_equal(file.tensors["embeddings.weight"].read(), expected)
    assert file.quantized == (kind,)


def test_a_quantised_file_speaks_and_quantising_again_is_remarked_on(tmp_path):
    path = write_gguf(tmp_path, "Q4_K", width=256)
    with pytest.warns(SpeechWarning, match=r"\(Q4_K\), and quantising it again adds error"):
        tts = mlx_engines.load(model=path)
    samples = tts.synthesize("Hi.", temperature=0, max_frames=1).samples
    assert (len(samples), samples.std() > 0.01) == (2048, True)


def test_the_catalog_supplies_a_missing_tokenizer(f16, tmp_path):
    shutil.copy(f16, tmp_path)
    convert(tmp_path, tmp_path).assert_refused("--accept-license")
    with mock.patch.object(HubFile, "fetch", autospec=True, return_value=f16.with_name("tokenizer.json")) as fetch:
        assert convert(tmp_path, tmp_path, "--accept-license").status == 0
    assert [call.args[0].path for call in fetch.call_args_list] == ["tokenizer.json"]


def test_a_cut_or_foreign_file_is_refused(f16, tmp_path):
    data, path = f16.read_bytes(), tmp_path / "model.gguf"
    endless = data.replace(b"\x05\0\0\0\x04" + bytes(7), b"\x05\0\0\0" + b"\x7f" * 8, 1)[:2000]  # an array's length
    for content in (b"", b"<html>Not found</html>", data[:1000], data[:-100], endless):
        path.write_bytes(content)
        convert(path, tmp_path).assert_refused("cut short, damaged or no GGUF file")
    convert(tmp_path / "none.gguf", tmp_path).assert_refused("none.gguf")
    convert(write_gguf(tmp_path, architecture="llama", keep=lambda _: False), tmp_path).assert_refused("'llama'")
    convert(write_gguf(tmp_path, keep=lambda name: name[:2] != "c."), tmp_path).assert_refused("or the codec")

    other = twin.tokenizer_of()
    other["model"]["vocab"]["one more"] = len(other["model"]["vocab"])
    other["added_tokens"] = [token | {"id": token["id"] + 1} for token in other["added_tokens"]]
    (tmp_path / "tokenizer.json").write_text(json.dumps(other))
    convert(shutil.copy(f16, path), tmp_path).assert_refused("the model's own tokenizer.json")
    assert not (tmp_path / "bundle").exists()


def test_a_voice_keeps_its_codes_for_fish_and_has_their_sound_for_others(fish, bundle, tmp_path):
    codes = cases.codes(cases.LONG)[: cases.HEARD]
    (tmp_path / "Zoë.s2voice").write_bytes(s2voice(codes, "<|speaker:0|>Olá.".encode()))
    imported = speech("voices", "import", tmp_path / "Zoë.s2voice", "--model", bundle)
    assert "Saved Zoë" in imported.stdout
    assert "only fish takes its clip" in imported.stderr
    mlx_engines.export_voice("Zoë", tmp_path / "zoe.zip")
    with pytest.warns(SpeechWarning, match="only fish"):
        mlx_engines.import_voice(tmp_path / "zoe.zip", name="copy")

    with mock.patch.object(FishEngine, "embed_opening", autospec=True, side_effect=FishEngine.embed_opening) as seen:
        fish.synthesize("Hi.", voice="copy", max_frames=1)
    voice = seen.call_args.args[1]
    assert mx.array_equal(voice.conditioning["codes"][0], mx.array(codes))
    assert voice.references[0].text == "<|speaker:0|>Olá."

    (other,) = references_of(voices.find("copy"), "f5-tts", 1)
    assert (other.text, other.codes) == ("Olá.", None)
    assert_module_matches(other.audio.samples, EXPECTED["codec.audio"], "the voice's clip")


def test_a_voice_is_decoded_by_any_cached_model(f16, tmp_path):
    (path := tmp_path / "me.s2voice").write_bytes(s2voice(cases.codes(30), b"Hello there."))
    speech("voices", "import", path).assert_refused("--model", "--accept-license")
    mlx_engines.fetch_model(f16, quantize="fp32")
    assert mlx_engines.import_voice(path).seconds == (30 * 2048 / 44100,)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (s2voice(cases.codes(30), b"Hi.")[:-1], "cut short"),
        (s2voice(cases.codes(30), b"Hi.")[:20], "cut short"),
        (s2voice(cases.codes(30), b"Hi.", version=2), "version 2"),
        (s2voice(cases.codes(30), b"Hi.", rate=24000), "44100 Hz"),
        (s2voice(cases.codes(30), "Olá".encode("cp1252")), "not UTF-8"),
        (s2voice(cases.codes(3000), b"Hi."), "longer than 120 s"),
        (s2voice(cases.codes(30)[:, :8], b"Hi."), "10 codebooks of 4096"),
        (s2voice(cases.codes(30) + 4096, b"Hi."), "10 codebooks of 4096"),
        (s2voice(-cases.codes(30), b"Hi."), "10 codebooks of 4096"),
    ],
    ids=range(9),
)
def test_a_bad_voice_is_refused(content, cause, bundle, tmp_path):
    (tmp_path / "me.s2voice").write_bytes(content)
    speech("voices", "import", tmp_path / "me.s2voice", "--model", bundle).assert_refused(cause)
    assert mlx_engines.list_voices() == []


@pytest.mark.reference
def test_s2cpps_own_files(data_dir):
    folder = folder_of(data_dir, "fish-s2-pro") / "s2cpp"
    tts = mlx_engines.load(model=folder / "small-f16.gguf", quantize="fp32")
    theirs = mlx_engines.read_audio(folder / "hello-12-frames.wav").samples
    ours = tts.synthesize("Hello.", temperature=0, max_frames=12).samples
    print(f"against s2.cpp: {decibels(ours, theirs):.1f} dB")
    assert decibels(ours, theirs) > 40

    with pytest.warns(SpeechWarning, match="only fish"):
        assert mlx_engines.import_voice(folder / "hi.s2voice").texts == ("Hi",)
    frames = voices.find("hi").clips[0].codes.frames
    assert s2voice(frames, b"Hi") == (folder / "hi.s2voice").read_bytes()
    assert not np.array_equal(tts.synthesize("Hello.", voice="hi", temperature=0, max_frames=12).samples, ours)


@pytest.mark.reference
def test_the_twins_file_is_laid_out_as_s2cpps(data_dir, f16):
    ours = read_gguf(f16, "fish-speech")
    theirs = read_gguf(folder_of(data_dir, "fish-s2-pro") / "s2cpp/small-f16.gguf", "fish-speech")
    shapes = {name: tensor.shape for name, tensor in theirs.tensors.items() if "freqs_cis" not in name}
    assert {name: tensor.shape for name, tensor in ours.tensors.items()} == shapes
    assert all(theirs.metadata[key] == value for key, value in ours.metadata.items() if key.startswith("fish"))
