"""Measuring `speech` as a whole process."""

import os
import subprocess
import sys

from tests.models.piper.cases import SENTENCES
from tests.support.commands import SPEECH


def peak_megabytes(*arguments):
    """Runs the command to its end, and returns the most memory that it held."""
    process = subprocess.Popen([*SPEECH, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def book(minutes):
    """Markdown that Piper's default voice reads in a little over this time."""
    lines = []
    for number in range(round(minutes * 20)):
        if number % 40 == 0:
            lines.append(f"\n\n# Chapter {number // 40 + 1}\n\n")
        lines.append(SENTENCES[number % len(SENTENCES)] + ("\n\n" if number % 5 == 4 else " "))
    return "".join(lines)
