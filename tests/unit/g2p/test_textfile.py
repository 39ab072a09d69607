import io
import random
import wave
import zipfile

import pytest

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.textfile import decode_stream, read_text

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
    "cyrillic-code-page": "Привет, мир.".encode("cp1251"),
    "gbk": "今天天气很好。".encode("gbk"),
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
