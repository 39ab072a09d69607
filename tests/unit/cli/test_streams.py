"""Commands whose standard streams are closed, or are the very files that they write."""

import os
import shutil

import pytest

from tests.models.whisper.cases import CLIPS
from tests.support.commands import speech, speech_process


def shell(redirections):
    """A `preexec_fn` that closes each descriptor, or opens it on a path with some flags."""

    def redirect():
        for number, opening in redirections.items():
            os.close(number) if opening is None else os.dup2(os.open(*opening), number)

    return redirect


READ, APPEND = ("d.srt", os.O_RDONLY), ("d.srt", os.O_WRONLY | os.O_APPEND)


@pytest.mark.parametrize(
    ("command", "redirections"),
    [
        ("speak -o d.srt --format wav", {0: READ}),
        ("speak -f /dev/stdin -o d.srt --format wav", {0: READ}),
        ("speak - -o out.wav --subtitles d.srt", {0: READ}),
        ("speak -f d.srt -o -", {1: APPEND}),
        ("speak -o /dev/stdout", {0: READ, 1: APPEND}),
        ("speak -f ~/d.srt -o d.srt --format wav", {}),
        ("speak Hi. --lexicon d.srt -o linked.wav", {}),
        ("speak Hi. --model d.srt -o d.srt --format wav", {}),
        ("speak Hi. -o - --subtitles d.srt", {1: APPEND}),
        ("transcribe - -o d.srt", {0: READ}),
        ("transcribe d.srt", {1: APPEND}),
        ("transcribe ~/d.srt -o d.srt", {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_output_overwrites_an_input(command, redirections, tmp_path):
    content = b"Hello.\n" if command.startswith("speak") else CLIPS[0].read_bytes()
    (tmp_path / "d.srt").write_bytes(content)
    os.link(tmp_path / "d.srt", tmp_path / "linked.wav")  # as is another case of the name, on a Mac
    variables = os.environ | {"HOME": str(tmp_path)}
    result = speech_process(*command.split(), cwd=tmp_path, env=variables, preexec_fn=shell(redirections))
    result.assert_refused("overwrite")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"d.srt": content, "linked.wav": content}


def test_a_folder_output_never_replaces_its_checkpoint(piper_twin, tmp_path):
    folder = shutil.copytree(piper_twin.parent, tmp_path / "voice")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for command in (("convert", "piper"), ("export-coreml",)):
        for output in (folder, folder / piper_twin.name):
            speech(*command, folder / piper_twin.name, "-o", output).assert_refused("choose another output")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("command", ["--help", "engines --json", "speak Hi. -o -", "speak Hi. -o /dev/stdout"])
def test_a_closed_stdout_is_one_line(command):
    speech_process(*command.split(), preexec_fn=shell({1: None})).assert_refused("stdout")


def test_speaking_to_a_file_needs_no_standard_stream(twin_bundle, tmp_path):
    command = ("speak", "Hi 🦊.", "--model", twin_bundle, "--seed", 1, "-o")  # it warns
    assert speech_process(*command, tmp_path / "a.wav", preexec_fn=shell(dict.fromkeys(range(3)))).status == 0
    assert speech(*command, tmp_path / "b.wav").status == 0
    assert (tmp_path / "a.wav").read_bytes() == (tmp_path / "b.wav").read_bytes()
