"""The user's data, as people and their programs save it."""

import pytest

from mlx_engines import InputError, SpeechWarning
from mlx_engines.tasks.finetuning.report import LeftOut
from mlx_engines.tasks.finetuning.sources import read_entries

FIRST, SECOND = 'Zoë said, "stay; please', "Two."
TABLES = {
    "ljspeech": f"a|Zoë's own|{FIRST}\nb|2.|{SECOND}\n",
    "two columns": f"a|{FIRST}\nb|{SECOND}",
    "no normalised text": f"a|{FIRST}|\nb|{SECOND}|\n",
    "windows": f"\ufeffwavs\\a.wav|{FIRST}\r\n\r\nwavs\\B.WAV | {SECOND}\r\n",
    "old mac": f"a|{FIRST}\rb|{SECOND}\r",
    "xtts": f"audio_file|text|speaker_name\nwavs/a.wav|{FIRST}|zoe\nwavs/b.wav|{SECOND}|zoe\n",
    "xtts without its header": f"a|{FIRST}|zoe\nb|{SECOND}|zoe\n",
    "piper": f"a|zoe|{FIRST}\nb|zoe|{SECOND}\n",
    "titled": f"My clips\n\nID\tText\na\t{FIRST}\nb\t{SECOND}\n",
    "hugging face": 'file_name,transcription\nwavs/a.wav,"Zoë said, ""stay; please"\nwavs/b.wav,Two.\n',
    "semicolons": 'a;"Zoë said, ""stay; please"\nb;Two.\n',
    "saved again by a spreadsheet": '"a|Zoë said, ""stay; please"\nb|Two.\n',
    "pandas": 'a|"Zoë said, ""stay; please"\nb|Two.\n',
    "gpt-sovits": f"D:\\GPT-SoVITS\\output\\a.wav|zoe|EN|{FIRST}\n/home/zoe/b.wav|zoe|EN|{SECOND}\n",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "wavs").mkdir()
    for name in ("a.wav", "b.wav", "._a.wav"):
        (tmp_path / "wavs" / name).touch()
    return tmp_path


def found(data):
    return [entry if isinstance(entry, LeftOut) else (entry.path.name, entry.text) for entry in read_entries(data)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", TABLES)
def test_tables(folder, form, encoding):
    (folder / "metadata.csv").write_bytes(TABLES[form].lstrip("\ufeff" * (encoding != "utf-8")).encode(encoding))
    assert found(folder) == found(folder / "metadata.csv") == [("a.wav", FIRST), ("b.wav", SECOND)]


@pytest.mark.parametrize("name", ["voice.list", "VOICE.LIST"])
def test_a_list_gives_languages_and_warns_of_several_speakers(folder, name):
    (folder / name).write_text("a.wav|x|JP|こんにちは\nb.wav|y|ZH|你好\n", encoding="utf-8")
    with pytest.warns(SpeechWarning, match="2 speakers"):
        assert [entry.language for entry in read_entries(folder)] == ["ja", "zh"]


def test_a_bad_row_is_left_out_by_its_line(folder):
    (folder / "more").mkdir()
    (folder / "more" / "b.wav").touch()
    (folder / "metadata.csv").write_text("a.wav,One, two\na.wav,One\nc.wav,Three\nb.wav,Two\n")
    first, second, third, fourth = found(folder)
    assert (first.clip, second) == ("metadata.csv, line 1", ("a.wav", "One"))
    assert "no audio file 'c.wav'" in third.reason
    assert "2 files are named 'b.wav'" in fourth.reason


def test_a_folder(folder):
    (folder / "wavs" / "a.TXT").write_bytes(FIRST.encode("utf-16"))
    first, second = found(folder)
    assert (first, second.clip) == (("a.wav", FIRST), "wavs/b.wav")


def test_a_folder_without_audio_or_with_two_tables_is_refused(folder):
    (folder / "empty").mkdir()
    with pytest.raises(InputError, match="no audio files"):
        read_entries(folder / "empty")
    for name in ("metadata.csv", "voice.list"):
        (folder / name).touch()
    with pytest.raises(InputError, match=r"metadata\.csv and voice\.list; name the one"):
        read_entries(folder)
