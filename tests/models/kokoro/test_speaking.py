"""Voices, blends, speed, alignment, and segments that are longer than the network takes."""

from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError
from mlx_engines.contract.events import Alignment, Chunk
from mlx_engines.models.kokoro import generate
from mlx_engines.runtime import worker
from mlx_engines.synthesis.blend import parse_blend
from tests.models.kokoro import cases, twin
from tests.support.commands import speech
from tests.support.loop import first_job
from tests.support.parity import committed


def events_of(tts, text, **options):
    job = first_job(tts, text, seed=1, **options)
    events = worker.run(lambda: list(tts._model.engine.generate(job)))
    return job, [event for event in events if isinstance(event, Alignment | Chunk)]


def test_the_alignment_comes_first_and_has_upstreams_durations(kokoro):
    _, (alignment, *chunks) = events_of(kokoro, cases.TEXT)
    expected = committed("kokoro")
    hop = expected["plain audio"].size // expected["plain frames"].sum()
    assert alignment.ends == tuple(expected["plain frames"].cumsum() * hop)
    assert alignment.ends[-1] == sum(len(chunk.samples) for chunk in chunks)


def test_a_segment_of_more_phonemes_than_the_network_takes_is_said_in_pieces(kokoro):
    first, second = ("WWW, " * 10).strip(), ("WWW " * 12).strip()
    job, (alignment, *chunks) = events_of(kokoro, f"{first} {second}", speed=4)
    assert len(alignment.ends) == len(job.tokens.ids) > 512
    assert alignment.ends[-1] == sum(len(chunk.samples) for chunk in chunks)
    assert np.diff(alignment.ends).min() > 0


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("aaaaaaaa", ["aaaaaaaa"]),
        ("aaaaaaaaa", ["aaaaaaaa", "a"]),
        ("aaaa,a aaa", ["aaaa,", "a aaa"]),
        ("a,aaaa aaa", ["a,aaaa ", "aaa"]),
    ],
)
def test_a_cut_prefers_a_mark_to_a_space_and_loses_nothing(text, pieces):
    assert [text[span] for span in generate.split(text, 8)] == pieces


def test_impossible_durations_are_refused(kokoro):
    with mock.patch.object(generate, "_MAX_FRAMES", 10), pytest.raises(InputError, match="impossible durations"):
        kokoro.synthesize(cases.TEXT)


def test_a_weighted_blend_is_the_voice_that_has_the_weighted_mean(kokoro_twin, tmp_path):
    folder = twin.write(tmp_path)
    heart, sky = (np.fromfile(folder / f"voices/{name}.bin", "f") for name in ("af_heart", "af_sky"))
    (0.75 * heart + 0.25 * sky).tofile(folder / "voices/mine.bin")
    tts = mlx_engines.load(folder, quantize="fp32")
    mine, blend, other = (
        tts.synthesize("Row on.", voice=voice, seed=1).samples
        for voice in ("mine", "af_heart(3)+af_sky(1)", "af_heart(1)+af_sky(3)")
    )
    np.testing.assert_array_equal(blend, mine)
    assert other.shape != mine.shape or np.abs(other - mine).max() > 0.01


@pytest.mark.parametrize(
    "text",
    ["af_heart(3)+af_sky(1)", " AF_Heart (1.5) + af_sky( .5 )", "af_heart,af_sky,af_heart(2)", "af_heart(+3)+af_sky"],
)
def test_ways_to_write_a_blend(kokoro, text):
    assert parse_blend(text, kokoro._model.bundle.manifest) == ((0, 0.75), (1, 0.25))


@pytest.mark.parametrize(
    ("voice", "cause"),
    [
        ("af_heart+af_skye", "no voice 'af_skye'"),
        ("af_heart+", "cannot read the voice"),
        ("af_heart(2", "cannot read the voice"),
        ("af_heart(-1)+af_sky", "weight of af_heart must be a number from 0 up"),
        ("af_heart(0,5)+af_sky", "such as 2 or 0.5, not '0,5'"),
        ("af_heart(nan)", "weight of af_heart"),
        ("af_heart(0)+af_sky(0)", "add up to 0"),
        ("af_heart(inf)", "add up to inf"),
        ("af_heart+" * 1000, "may have 2,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_a_blend_that_cannot_be_read_is_refused(kokoro, voice, cause):
    with pytest.raises(InputError, match=cause):
        kokoro.stream("Row on.", voice=voice)


def test_a_language_alone_takes_its_first_voice(kokoro):
    alone, named = (
        kokoro.synthesize("Hola.", seed=1, **own).samples for own in ({"language": "es"}, {"voice": "ef_dora"})
    )
    np.testing.assert_array_equal(alone, named)


def test_the_command_line_takes_a_blend_and_a_speed(kokoro_twin, tmp_path):
    sizes = []
    for speed in (0.5, 1):
        options = ["--voice", "af_sky(2)+af_heart(1)", "--speed", speed, "-o", tmp_path / f"{speed}.wav"]
        assert speech("speak", cases.TEXT, "--engine", "kokoro", "--model", kokoro_twin(), *options).status == 0
        sizes.append(options[-1].stat().st_size)
    assert 1.7 < sizes[0] / sizes[1] < 2.3
