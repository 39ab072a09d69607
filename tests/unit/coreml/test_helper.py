"""The helper process."""

import gc
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest

from mlx_engines import InputError, SpeechError
from mlx_engines.runtime import helper
from tests.unit.coreml.hosted import Counter


@pytest.fixture
def new_counter():
    return helper.hosted(Counter, "counting", "count here")


def test_each_object_keeps_its_own_state_in_one_other_process(new_counter):
    first, second = new_counter(np.zeros(1 << 20)), new_counter(total=10)
    assert (first.add(1).sum(), second.add(amount=5), first.add(1).sum()) == (1 << 20, 15, 2 << 20)
    assert first.pid() == second.pid() != os.getpid()


def test_an_error_is_raised_here_and_the_object_lives_on(new_counter):
    counter = new_counter(1)
    with pytest.raises(InputError, match="cannot add nothing"):
        counter.add(None)
    assert counter.add(1) == 2


def test_an_object_goes_with_its_proxy_and_the_process_with_the_last_of_them():
    new_counter = helper.hosted(Counter, "counting", "count here")
    first, second = new_counter(0), new_counter(0)
    pid = first.pid()
    assert first.alive() == 2
    del second, new_counter
    assert first.alive() == 1
    del first
    gc.collect()
    assert not psutil.pid_exists(pid)


def test_a_crash_is_an_error_and_the_next_object_gets_a_new_process(new_counter, capfd):
    first, second = new_counter(0), new_counter(0)
    for call in (lambda: first.crash("last words"), lambda: second.add(1)):
        with pytest.raises(SpeechError, match=r"runs counting ended \(Killed.*'last words'; count here"):
            call()
    assert new_counter(1).add(1) == 2
    assert capfd.readouterr() == ("", "")


def test_an_interrupted_call_never_answers_the_next(new_counter):
    counter = new_counter(0)
    threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        counter.hold_the_lock(30)
    with pytest.raises(SpeechError, match="ended"):
        counter.add(1)


def test_a_missing_interpreter_is_named(new_counter, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(SpeechError, match=r"cannot start a process for counting with .*python.*No such file"):
        new_counter(0)


UNGUARDED = """
import os, sys, threading, time
sys.path.append({root!r})
from mlx_engines.runtime import helper, worker
from tests.unit.coreml.hosted import Counter
counter = helper.hosted(Counter, "counting", "")(0)
print(counter.pid(), flush=True)
{ending}
"""
BUSY_WORKER = """
threading.excepthook = lambda _: None
threading.Thread(target=worker.run, args=[lambda: counter.hold_the_lock(600)], daemon=True).start()
time.sleep(0.2)
"""


@pytest.mark.parametrize("ending", ["", "os._exit(0)", BUSY_WORKER], ids=["plain", "abrupt", "busy"])
def test_a_script_runs_once_and_leaves_no_process_behind(ending, tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED.format(root=str(Path(__file__).parents[3]), ending=ending))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert has_ended(int(done.stdout))


def has_ended(pid):
    """An orphan may stay a zombie, where nothing reaps it."""
    try:
        process = psutil.Process(pid)
        for _ in range(100):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            psutil.wait_procs([process], timeout=0.1)
    except psutil.NoSuchProcess:
        return True
    return False
