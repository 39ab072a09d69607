import subprocess
import sys

import pytest

import mlx_engines
from mlx_engines.cli.main import run


def test_one_string_for_each_segment():
    assert mlx_engines.normalize_text("# Tea\nIt costs $2. Enjoy!") == ["Tea", "It costs two dollars.", "Enjoy!"]
    assert mlx_engines.normalize_text(iter(["Son 2", "1 años."]), language="es") == ["Son veintiún años."]
    assert mlx_engines.normalize_text("Hi Ng", lexicon={"Ng": "/ŋ/"}) == ["Hi /ŋ/"]
    assert mlx_engines.normalize_text(" ") == []


def test_what_is_left_out_is_reported():
    with pytest.warns(mlx_engines.SpeechWarning, match="no reading: '♞'"):
        assert mlx_engines.normalize_text("Go ♞") == ["Go"]


@pytest.mark.parametrize(("text", "language", "cause"), [(b"Hi", "en", "not bytes"), ("Hi", "English", "language tag")])
def test_bad_input(text, language, cause):
    with pytest.raises(mlx_engines.InputError, match=cause):
        mlx_engines.normalize_text(text, language)


def test_a_file(tmp_path, capsys):
    (tmp_path / "a.md").write_text("Noch 3 €.\r\n```\r\nx\r\n```\r\n", "utf-16", newline="")
    assert run(["normalize", "-f", str(tmp_path / "a.md"), "--language", "de", "--code-blocks", "announce"]) == 0
    assert capsys.readouterr().out == "Noch drei Euro.\nCodeblock.\n"


def test_a_pipe_needs_no_model_and_no_mlx():
    program = (
        "import sys; from mlx_engines.cli.main import run; run(['normalize', '--json']); "
        "assert not {'mlx', 'numpy'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], input="Bus 4. Go.", text=True)
    assert "".join(printed.split()) == '["Busfour.","Go."]'
