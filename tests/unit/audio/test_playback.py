import ctypes.util
import os
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from mlx_engines.audio.interrupt import watching_for_ctrl_c
from tests.unit.audio.sound_card import PRELUDE, SoundCard, ramp

REPORT = """
try:
    {}
except SpeechError as error:
    print(type(error).__name__, error)
"""
# ALSA's null device takes any rate, so the refusal is staged; the stream that then opens is real.
ONLY_44100 = """
import sounddevice
class Picky(sounddevice.OutputStream):
    def __init__(self, samplerate, **options):
        if samplerate != 44100:
            raise sounddevice.PortAudioError("Invalid sample rate")
        super().__init__(samplerate=samplerate, **options)
sounddevice.OutputStream = Picky
"""


@pytest.fixture
def card(tmp_path):
    if sys.platform != "linux":
        pytest.skip("the stand-in sound card needs ALSA")
    if not ctypes.util.find_library("portaudio"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PortAudio is missing: install libportaudio2")
    card = SoundCard(tmp_path)
    yield card
    card.close()


def tell(card):
    print(file=card.process.stdin, flush=True)


@pytest.mark.parametrize(
    ("source", "length"),
    [("ramp(0, 10)", 10), ("(ramp(n, n + 777) for n in range(0, 15540, 777))", 15540)],
)
def test_every_sample_is_played_with_no_gap_before_play_returns(card, source, length):
    card.start(f"play({source}); os._exit(0)")
    card.listen()
    card.finish()
    np.testing.assert_array_equal(np.trim_zeros(card.heard), ramp(length))
    # A real card drops its last 100 ms when the stream ends, so those must be silence.
    assert not card.heard[-2205:].any()


def test_a_sentence_ends_while_the_producer_waits_for_text(card):
    card.start("""
def source():
    yield ramp(0, 500)
    input()
    assert threading.current_thread() is threading.main_thread()
    yield ramp(500, 1000)
play(source())
""")
    card.listen(until=lambda heard: np.count_nonzero(heard) == 500)
    np.testing.assert_array_equal(np.trim_zeros(card.heard), ramp(500))
    tell(card)
    card.listen()
    card.finish()
    np.testing.assert_array_equal(card.heard[card.heard != 0], ramp(1000))


@pytest.mark.parametrize("waits", [True, False])
def test_a_refused_rate_is_resampled_to_the_last_sample(card, waits):
    def tone(rate):
        time = np.arange(rate // 5) / rate
        return 0.5 * np.sin(2 * np.pi * 440 * time) * np.minimum(1, np.minimum(time, 0.2 - time) / 0.005)

    np.save(path := card.config.with_name("tone.npy"), tone(22050))
    card.start(f"""{ONLY_44100}
def source():
    for part in np.array_split(np.load({str(path)!r}), 3):
        yield Audio(part, 22050)
    {"input()" if waits else ""}
play(source())
""")
    expected = tone(44100)
    card.listen(until=lambda heard: waits and np.count_nonzero(heard) and len(heard) > np.argmax(heard > 0.1) + 9000)
    heard = card.heard
    if waits:
        tell(card)
        card.listen()
    card.finish()
    start = np.argmax(np.correlate(heard, expected))
    np.testing.assert_allclose(heard[start : start + len(expected)], expected, atol=2e-3)


BUSY = """
import ctypes
cancel = threading.Event()
def source():
    try:
        yield ramp(0, 5 * 22050)
        # Native code that, like a model's, does not return for a signal.
        ctypes.CDLL(None).getchar()
        yield ramp(0, 22050)
        print("pulled again")
    finally:
        print("closed")
def cancel_when_told():
    while not os.path.exists(os.environ["ALSA_CONFIG_PATH"] + ".cancel"):
        time.sleep(0.005)
    cancel.set()
signal.siginterrupt(signal.SIGINT, False)
threading.Thread(target=cancel_when_told, daemon=True).start()
stream = source()
try:
    play(stream, cancel=cancel)
    print("returned")
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("outcome", ["interrupted", "returned"])
def test_ctrl_c_and_cancel_silence_it_while_the_producer_is_busy(card, outcome):
    card.start(BUSY)
    card.listen(until=np.any)
    if outcome == "interrupted":
        card.process.send_signal(signal.SIGINT)
    else:
        card.config.with_suffix(".conf.cancel").touch()
    before = np.count_nonzero(card.heard)
    card.listen(patience=1.5)
    assert card.process.poll() is None
    tell(card)
    card.listen()
    assert card.finish().split() == ["closed", outcome]
    # ALSA's file plugin and the FIFO hold sound that a real card would have dropped.
    assert 0 < before <= np.count_nonzero(card.heard) < before + 0.4 * 22050


PREDICTING = """
from mlx_engines.runtime.coreml import in_helper
sys.path.append({root!r})
from tests.unit.coreml.hosted import Counter
model = {factory}(0)
def source():
    yield ramp(0, 22050)
    print("predicting")
    model.hold_the_lock(600)
play(source())
"""


@pytest.mark.parametrize(("factory", "starved"), [("in_helper(Counter)", False), ("Counter", True)])
def test_a_prediction_starves_it_only_from_inside_the_process(card, factory, starved):
    card.start(PREDICTING.format(root=str(Path(__file__).parents[3]), factory=factory))
    card.listen(until=lambda _: select.select([card.process.stdout], [], [], 0)[0])
    card.listen(until=lambda heard: np.count_nonzero(heard) == 22050, patience=2 if starved else 30)
    assert card.process.poll() is None
    for child in psutil.Process(card.process.pid).children():
        child.kill()
    assert np.array_equal(np.trim_zeros(card.heard), ramp(22050)) != starved


def test_an_endless_producer_is_read_only_ten_seconds_ahead(card):
    card.start("""
pulled = 0
def source():
    global pulled
    while pulled < 1000:
        pulled += 1
        yield ramp(0, 22050)
cancel = threading.Event()
threading.Thread(target=lambda: (input(), cancel.set())).start()
play(source(), cancel=cancel)
print(pulled)
""")
    card.listen(until=lambda heard: np.count_nonzero(heard) > 5000)
    tell(card)
    card.listen()
    assert 10 <= int(card.finish()) <= 12


@pytest.mark.parametrize("seconds", [5, 60])
def test_a_device_that_hangs_is_reported(card, seconds):
    play = f"play(ramp(0, 22050) for _ in range({seconds}))"
    card.start("playback.STALL_SECONDS = playback._CLOSE_SECONDS = 0.5" + REPORT.format(play))
    assert card.finish().startswith("OutputError the audio output device stopped responding")


def test_a_device_that_is_unplugged_is_reported(card):
    card.start(REPORT.format("play(ramp(0, 22050) for _ in range(60))"))
    card.listen(until=np.any)
    card.unplug()
    assert card.finish().startswith("OutputError the audio output device stopped responding")


def test_nan_is_not_played(card):
    card.start(REPORT.format("play([ramp(0, 100), Audio(np.array([np.nan]), 22050)])"))
    card.listen()
    assert card.finish().startswith("InputError the audio contains NaN")
    assert np.isfinite(card.heard).all()


def test_no_device_is_reported_before_the_producer_starts(card):
    card.config.write_text("pcm.!default { type hw; card 30 }")
    card.start(REPORT.format("check_device()") + REPORT.format("play(print('pulled') for _ in 'x')"))
    message = "OutputError there is no audio output device; connect one, or save to a file instead"
    assert card.finish().splitlines() == [message, message]


def test_an_unknown_device_lists_the_known_ones(card):
    card.start("check_device('default')" + "".join(REPORT.format(f"check_device({d})") for d in ("'tuba'", 99, 10**30)))
    lines = card.finish().splitlines()
    assert len(lines) == 3
    assert all(line.startswith("OutputError") and line.endswith("choose from 0 'default'") for line in lines)


def test_a_missing_portaudio_says_how_to_install_it():
    code = """
import ctypes.util, platform
ctypes.util.find_library = lambda name: None
platform.system = lambda: "Linux"
""" + REPORT.format("check_device()")
    result = subprocess.run([sys.executable, "-c", PRELUDE + code], capture_output=True, text=True, check=True)
    assert result.stdout.startswith("DependencyError playback needs the PortAudio library")
    assert "install" in result.stdout


def test_the_signal_wake_up_descriptor_is_left_as_it_was():
    with watching_for_ctrl_c() as pressed:
        assert not pressed()
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        assert signal.set_wakeup_fd(writer.fileno()) == -1
        try:
            with watching_for_ctrl_c():
                assert signal.set_wakeup_fd(writer.fileno()) == writer.fileno()
        finally:
            assert signal.set_wakeup_fd(-1) == writer.fileno()
