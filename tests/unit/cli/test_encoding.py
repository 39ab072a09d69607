import pytest

from tests.support.commands import speech

TEXT = "Teşekkürler, Iğdır."  # Windows-1254 is not among the encodings that are detected


@pytest.mark.parametrize("command", [["phonemize"], ["speak", "--seed", 1, "-o", "-"]])
def test_a_named_encoding_reaches_files_and_stdin(twin_bundle, tmp_path, command):
    command = [*command, "--model", twin_bundle]
    path = tmp_path / "a.txt"
    path.write_text(TEXT, encoding="cp1254")
    expected = speech(*command, TEXT).data
    assert speech(*command, "-f", path, "--encoding", "cp1254").data == expected
    assert speech(*command, "--encoding", "Windows-1254", stdin=path.read_bytes()).data == expected
    assert speech(*command, "-f", path, "--encoding", "cp1252").data != expected
    speech(*command, "-f", path, "--encoding", "utf-8").assert_refused(path, "not utf-8 text at line 1")
    speech(*command, "-f", path, "--encoding", "klingon").assert_refused("'klingon' is not a text encoding")
    speech(*command, TEXT, "--encoding", "cp1254").assert_refused("--encoding goes with -f or stdin")


def test_a_file_with_a_named_encoding_is_not_overwritten(twin_bundle, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text(TEXT, encoding="cp1254")
    flags = ["--model", twin_bundle, "--encoding", "cp1254", "--format", "wav"]
    speech("speak", *flags, "-f", path, "-o", path).assert_refused("overwrite")
    assert path.read_text(encoding="cp1254") == TEXT
