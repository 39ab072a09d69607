import io
import random
import warnings
import wave
import zipfile

import pytest

import mlx_engines
from mlx_engines.errors import InputError, SpeechWarning
from mlx_engines.g2p.text.textfile import decode_stream, read_text
from tests.unit.g2p.magpie.cases import SENTENCES

pytestmark = pytest.mark.filterwarnings("ignore::mlx_engines.SpeechWarning")  # most samples are too short to be sure of

WESTERN = ["Café – “naïve” €5…\r\nNext line.", "A", "Hi\n", "Été", "plain " * 100 + "café"]
OTHERS = [
    "你好，世界。今天天气很好。\n",
    "こんにちは、世界。",
    "Привет, мир.",
    "नमस्ते दुनिया।",
    "مرحبا بالعالم",
    "안녕하세요. 반갑습니다.",
    "Go 🎉",
]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(text, encoding) for text in WESTERN + OTHERS for encoding in UNICODE] + [(text, "cp1252") for text in WESTERN],
)
def test_any_encoding_in_any_blocks(text, encoding):
    data = text.encode(encoding)
    for size in (1, 2, 3, 7, 4096):
        assert "".join(decode_stream((data[i : i + size] for i in range(0, len(data), size)), "stdin")) == text, size


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("text", ["Hi.\n", "Café ouvert. ", "Hello there. "])
def test_a_pipe_is_not_read_ahead(text, encoding):
    def pipe():
        yield text.encode(encoding)
        pytest.fail("waited for more")

    assert next(decode_stream(pipe(), "stdin")) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Dzień dobry, jak się masz?", "cp1250"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy.", "cp1250"),
        ("Az őszi erdő gyönyörű.", "cp1250"),
        ("Привет, мир.", "cp1251"),
        ("Привет, мир.", "koi8-r"),
        ("Καλημέρα κόσμε, τι κάνεις;", "cp1253"),
        ("שלום עולם, מה שלומך היום?", "cp1255"),
        ("مرحبا بالعالم، كيف حالك اليوم؟", "cp1256"),
        ("今天天气很好。", "gbk"),
        ("今天天氣很好。", "big5"),
        ("こんにちは、世界。", "shift_jis"),
        ("안녕하세요. 반갑습니다.", "cp949"),
    ],
)
@pytest.mark.parametrize("before", ["", "A preface.\n" * 9000], ids=["alone", "late"])
def test_code_pages(tmp_path, text, encoding, before):
    text = before + text * (8 if before else 1)
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert "".join(read_text(tmp_path / "a")) == text


@pytest.mark.parametrize("text", ["½ cup", "¾ mile\n", "«Oui»", "«Non»", "«Bonjour»", "Venerdì", "Lunedì"])
def test_a_few_western_words_are_read_as_windows_1252(text):
    assert "".join(decode_stream([text.encode("cp1252")], "a")) == text


def test_no_western_sentence_is_taken_for_another_code_page():
    texts = [text for language in ("en", "es", "de", "fr", "it", "pt-BR") for text in SENTENCES[language]]
    texts = [text for text in texts if text.encode("cp1252", "replace").decode("cp1252") == text and not text.isascii()]
    assert len(texts) > 100
    assert ["".join(decode_stream([text.encode("cp1252")], "a")) for text in texts] == texts


@pytest.mark.parametrize("text", ["BMW is a café.", "ID3 tags", "\x1b[1mHi\x1b[0m", '<meta charset="koi8-r"> é'])
def test_utf_8_is_read_whatever_it_begins_like(text):
    assert "".join(decode_stream([text.encode()], "a")) == text


def test_a_pipe_whose_first_sentence_fits_two_code_pages_goes_on_in_windows_1252():
    lines = ["Ce week-end, on fait du vélo.\n", "Dès qu'il gèle, on reste.\n"]
    assert list(decode_stream((line.encode("cp1252") for line in lines), "stdin")) == lines


def test_a_doubt_is_told_once_and_a_named_encoding_settles_it(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes("La città è già sveglia.".encode("cp1252"))
    with pytest.warns(SpeechWarning, match="a.txt is read as cp1252, but it could be cp1251.*--encoding") as caught:
        assert "".join(mlx_engines.read_text(path)) == "La città è già sveglia."
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        assert "".join(mlx_engines.read_text(path, encoding="cp1251")) == "La cittа и giа sveglia."
        assert "".join(mlx_engines.read_text(io.BytesIO(b"Te\xfeekk\xfcr"), encoding="cp1254")) == "Teşekkür"
        assert "".join(mlx_engines.read_text(io.BytesIO(b"S\xe3o Jo\xe3o n\xe3o \xe9."))) == "São João não é."
    with pytest.warns(SpeechWarning, match="read as koi8-r, but there is little to tell by"):
        list(decode_stream(["Привет, мир.".encode("koi8-r")], "a"))


def test_a_wrong_encoding_is_named_with_the_line(tmp_path):
    (tmp_path / "a").write_bytes(b"One\n" * 20000 + b"caf\xe9 noir\n")
    with pytest.raises(InputError, match="is not utf-8 text at line 20001;"):
        mlx_engines.read_text(tmp_path / "a", encoding="utf-8")
    with pytest.raises(InputError, match="is not utf-16 text at line 1;"):
        mlx_engines.read_text(tmp_path / "a", encoding="utf-16")


@pytest.mark.parametrize("encoding", ["klingon", "base64", "", 8])
def test_an_unknown_encoding_is_refused_at_the_call(encoding):
    with pytest.raises(InputError, match="is not a text encoding"):
        mlx_engines.read_text(io.BytesIO(b"Hi"), encoding=encoding)


@pytest.mark.parametrize(
    ("text", "saved", "named"),
    [("你好。再", "utf-8", None), ("你好。再", "utf-16", None), ("Привет. ", "cp1251", None), ("你", "gbk", "gbk")],
)
def test_a_pipe_streams_in_other_scripts(text, saved, named):
    def pipe():
        yield text.encode(saved)
        pytest.fail("waited for more")

    assert next(decode_stream(pipe(), "stdin", named)) == text


def wav():
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, 22050, 0, "NONE", ""))
        file.writeframes(b"a\0" * 500)
    return data.getvalue()


def docx():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        file.writestr("word/document.xml", "Hello")
    return data.getvalue()


NOT_TEXT = {
    "wav": wav(),
    "docx": docx(),
    "pdf": b"%PDF-1.4\n1 0 obj\n",
    "zeros": bytes(999),
    "late-binary": b"Fine text. " * 20000 + b"\0\1\2",
    "mixed": "é".encode() + "é and".encode("cp1252"),
    "rtf": b"{\\rtf1\\ansi Hello}",
    "short-with-a-nul": b"The tide \0is out now.!",
    "one-nul": b"Fine text. " * 9 + b"\0",
    "damaged-utf-8": "Привет, мир.".encode() + b"\xff" + "Привет.".encode(),
    "cut-utf-16": "Hello".encode("utf-16")[:-1],
} | {f"random-{seed}": random.Random(seed).randbytes(200) for seed in range(20)}


@pytest.mark.parametrize("name", NOT_TEXT)
def test_a_binary_file_is_refused_at_the_call(tmp_path, name):
    (tmp_path / name).write_bytes(NOT_TEXT[name])
    with pytest.raises(InputError, match=f"{name} is .*save it as plain text"):
        read_text(tmp_path / name)


def test_paths(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        read_text(tmp_path / "missing")
    for text in ("", "plain " * 50000 + "café"):
        (tmp_path / "a").write_text(text, encoding="cp1252")
        blocks = list(read_text(tmp_path / "a"))
        assert "".join(blocks) == text
        assert all(len(block) < 100_000 for block in blocks)
