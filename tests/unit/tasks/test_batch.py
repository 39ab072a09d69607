import errno
import json
import os

import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import InputError, OutputError, SpeechWarning
from mlx_engines.audio.destination import Destination
from mlx_engines.generation.loop import TokenLoop
from mlx_engines.tasks.batch.rows import BadRow, Row, rows_of
from mlx_engines.tasks.batch.table import read_table
from tests.models.fish import twin as fish
from tests.support.commands import speech

CLEAN = 'name,text,speed,seed\nhi,"Olá, café; ""sim"".",1.25,7\n,Até já.,,\n'
ROWS = [("hi.wav", 'Olá, café; "sim".', {"speed": "1.25", "seed": "7"}), ("0002.wav", "Até já.", {})]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def twin(twin_bundle):
    return mlx_engines.load(twin_bundle)


def table(content, name="rows.csv"):
    with open(name, "wb") as file:  # noqa: PTH123
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def read(content, tmp_path, name="rows.csv"):
    rows = rows_of(read_table(table(content, name)), tmp_path, "wav")
    return [(row.file, row.text, row.options) if isinstance(row, Row) else row for row in rows]


def names(paths):
    return [path.name for path in paths]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        'Name;TEXT;Speed;Seed\nhi;"Olá, café; ""sim"".";1,25;7,0\n;Até já.;;\n',
        'name\ttext\tspeed\tseed\nhi\t"Olá, café; ""sim""."\t1.25\t7\n\tAté já.\n'.encode("utf-16"),
        "Lines for the trailer, take 2\n,,,\n\n" + CLEAN.replace("\n,Até", "\n\n,,,\n  \n,Até") + "\n\n",
        "sep=,\n" + CLEAN.replace("\n", ",,\n"),
        'File name, Text ,speed,seed\nhi.wav, "Olá, café; ""sim"".", 1.25, 7\nfile name,text,speed,seed\n, Até já. \n',
        'name,text,options\nhi,"Olá, café; ""sim"".",speed=1.25 seed=7\n,Até já.,\n',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved, tmp_path):
    assert read(saved, tmp_path) == ROWS


def test_json_lines_take_options_beside_the_text_or_under_options(tmp_path):
    lines = [{"Name": 5, "text": "One.", "options": {"speed": 2}, "voice": "ann", "lexicon": "my.txt"}, {"text": 42}]
    assert read("\n\n".join(map(json.dumps, lines)) + "\n[1]\n{", tmp_path, "rows.JSONL")[:2] == [
        ("5.wav", "One.", {"speed": 2, "voice": "ann", "lexicon": tmp_path / "my.txt"}),
        ("0002.wav", "42", {}),
    ]
    assert [row.line for row in read('{"text": "a"}\n\n[1]\n{', tmp_path, "rows.jsonl")[1:]] == [3, 4]


def test_one_column_keeps_its_bare_commas_and_a_cell_its_lines(tmp_path):
    rows = read('text\nWell, yes; no.\n"Two\nlines, too."\n', tmp_path)
    assert [text for _, text, _ in rows] == ["Well, yes; no.", "Two\nlines, too."]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("../up,Hi.,", "stay in the folder"),
        ("/etc/x,Hi.,", "stay in the folder"),
        ("..\\up,Hi.,", "stay in the folder"),
        ('"a\nb",Hi.,', "control characters"),
        ("..,Hi.,", "cannot name a file"),
        ("é" * 130 + ",Hi.,", "over 255 bytes"),
        ("CAFE\u0301,Hi.,", "line 2 has the name"),
        ("a,,", "no text"),
        ("a,Well, yes, no,", "more cells than the header"),
        ('a,"Hi" there,', "close each quote"),
        ("a,Hi.,fast", "pairs such as"),
        ("a,Hi.,output=x.wav", "not an option of a row"),
    ],
)
def test_a_bad_row_is_named_and_the_next_is_read(row, cause, tmp_path):
    first, bad, last = read(f"name,text,options\ncafé,One.,\n{row}\nz,Two.,\n", tmp_path)
    assert (first[0], last[0]) == ("café.wav", "z.wav")
    assert isinstance(bad, BadRow)
    assert bad.line == 3
    assert cause in bad.reason


def test_a_column_that_is_no_option_is_reported_and_a_model_is_refused(tmp_path):
    with pytest.warns(SpeechWarning, match="'sped'"):
        good, bad = read("text,sped,model\nHi.,2,\nHo.,,kokoro\n", tmp_path)
    assert good == ("0001.wav", "Hi.", {})
    assert "cannot choose its model" in bad.reason


@pytest.mark.parametrize(("content", "cause"), [("Hello.\nThere.\n", "no column named text"), ("text\n\n", "no rows")])
def test_a_table_without_rows_is_refused_before_the_model_loads(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        mlx_engines.speak_batch(pytest.fail, table(content), "out")
    assert not (tmp_path / "out").exists()


def test_each_row_sounds_as_it_does_alone_and_bad_rows_stop_nothing(twin, twin_bundle):
    rows = "name,text,voice,speed\na,One two.,1,\nb,Three.,nobody,\nc.flac,Four.,,2\nd,?!,,\n"
    result = speech("batch", table(rows), "-o", "new/out", "--model", twin_bundle, "--seed", 3, "--voice", 2, "--json")
    report = json.loads(result.data)
    assert result.status == 1
    assert report["written"] == ["new/out/a.wav", "new/out/c.flac"]
    assert [row["line"] for row in report["bad"]] == [3, 5]
    assert "rows.csv:3: " in result.stderr
    assert "no voice 'nobody'" in result.stderr
    for file, text, options in [("a.wav", "One two.", {"voice": 1}), ("c.flac", "Four.", {"voice": 2, "speed": 2})]:
        alone = twin.synthesize(text, seed=3, **options).samples
        np.testing.assert_allclose(soundfile.read(f"new/out/{file}")[0], alone, atol=1e-4)


def test_a_flag_that_no_row_can_take_is_one_line(twin_bundle):
    speech("batch", table("text\nA.\nB.\n"), "-o", "out", "--model", twin_bundle, "--voice", "x").assert_refused("'x'")


def test_only_rows_that_are_missing_or_have_changed_are_spoken_again(twin, tmp_path):
    def written(rows, **options):
        return names(mlx_engines.speak_batch(twin, table("name,text,lexicon\n" + rows), "out", **options).written)

    rows = "a,One.,\nb,Two.,\nc,Three.,my.txt\n"
    table("three = free", "my.txt")
    assert written(rows) == ["a.wav", "b.wav", "c.wav"]
    assert written(rows) == []
    (tmp_path / "out/a.wav").unlink()
    assert written(rows := rows.replace("Two", "Too")) == ["a.wav", "b.wav"]
    table("three = tree", "my.txt")
    assert written(rows) == ["c.wav"]
    (tmp_path / "out/a.wav").write_bytes(b"edited")
    assert written(rows, speed=2) == ["b.wav", "c.wav"]
    assert (tmp_path / "out/a.wav").read_bytes() == b"edited"
    assert written(rows, speed=2, overwrite=True) == ["a.wav", "b.wav", "c.wav"]


def test_a_link_in_the_folder_is_not_followed(twin, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.wav").symlink_to(tmp_path / "outside.wav")
    assert "is a link" in mlx_engines.speak_batch(twin, table("name,text\na,One.\n"), "out").bad[0].reason
    assert not (tmp_path / "outside.wav").exists()


def test_a_full_disk_stops_the_batch_and_keeps_the_finished_rows(twin, tmp_path, monkeypatch):
    write = Destination._write_all

    def fill(destination, data):
        if (tmp_path / "out/0001.wav").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(destination, data)

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="free some space"):
        patch.setattr(Destination, "_write_all", fill)
        mlx_engines.speak_batch(twin, table("text\nOne.\nTwo.\nThree.\n"), "out")
    report = mlx_engines.speak_batch(twin, "rows.csv", "out")
    assert (names(report.skipped), names(report.written)) == (["0001.wav"], ["0002.wav", "0003.wav"])


def test_rows_with_different_options_share_steps(tmp_path, monkeypatch):
    tts, widths, advance = mlx_engines.load("fish", model=fish.write(tmp_path)), [], TokenLoop.advance
    monkeypatch.setattr(TokenLoop, "advance", lambda loop: widths.append(len(loop.rows)) or advance(loop))
    rows = table("text,temperature\n" + "".join(f"Line {number}.,0.{number}\n" for number in range(5, 9)))
    assert len(mlx_engines.speak_batch(tts, rows, "out", batch_size=3, max_frames=40).written) == 4
    assert 1 < max(widths) <= 3
