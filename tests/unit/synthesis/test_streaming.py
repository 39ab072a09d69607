"""Streams equal whole synthesis, however they are cut, fed and pulled."""

import asyncio
import itertools
import re
import threading
import typing
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlx_engines
from mlx_engines.g2p.types import Block
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.synthesis import request
from mlx_engines.synthesis.speech_options import Clip, SpeechOptions
from tests.models.piper import twin as twins
from tests.support.parity import assert_same_audio, joined

HUM = "A long low hum rolled over the moor."


@pytest.fixture(scope="module", params=["multi-speaker", "high"])
def twin(request, tmp_path_factory):
    return mlx_engines.load(twins.write(tmp_path_factory.mktemp("twin"), request.param))


@pytest.fixture(scope="module")
def hum(piper):
    return piper.synthesize(HUM, seed=1, first_chunk=4096).samples


@settings(max_examples=6)
@given(first=st.integers(1, 100), later=st.integers(7, 150))
def test_any_chunk_sizes_give_the_whole_audio(piper, hum, first, later):
    chunks = list(piper.stream(HUM, seed=1, first_chunk=first, chunk=later))
    assert_same_audio(joined(chunks), hum)
    assert first <= len(chunks[0].samples) / 256 < first + 1
    assert {len(chunk.samples) for chunk in chunks[1:-1]} <= {later * 256}


def decode(network, latents, sizes):
    carry = Carry()
    speaker = network.embed_speakers(mx.array([0]))
    pieces = [
        network.vocoder(network.flow(latents[:, span], carry, speaker), carry, speaker)
        for span, carry.final in chunk_spans(latents.shape[1], sizes)
    ]
    return np.array(mx.concatenate(pieces, axis=1))


@settings(max_examples=15)
@given(sizes=st.lists(st.integers(0, 30), max_size=12))
def test_the_decoder_takes_any_split_with_empty_chunks(twin, sizes):
    latents = mx.random.normal((1, 90, 64), key=mx.random.key(0))
    network = twin._model.network
    assert_same_audio(decode(network, latents, [*sizes, 90]), decode(network, latents, [90]))


def test_every_length_gives_its_exact_number_of_samples(piper_twin):
    vocoder = mlx_engines.load(piper_twin)._model.network.vocoder
    for frames in range(1, 301):
        carry = Carry()
        spans = chunk_spans(frames, itertools.repeat(1 + frames // 2))
        pieces = [vocoder(mx.zeros((1, frames, 64))[:, span], carry) for span, carry.final in spans]
        assert sum(piece.shape[1] for piece in pieces) == frames * 4 * 4 * 2


def positions(run):
    """That the convolutions compute meanwhile."""
    counted, convolve = [], Conv1d.__call__

    def counting(*arguments, **named):
        counted.append((y := convolve(*arguments, **named)).shape[1])
        return y

    with mock.patch.object(Conv1d, "__call__", counting):
        run()
    return sum(counted)


def test_streaming_with_a_tail_for_each_layer_computes_no_position_twice(twin, monkeypatch):
    monkeypatch.setattr(Carry, "by_layer", True)
    streamed = positions(lambda: twin.synthesize(HUM, seed=1, first_chunk=3, chunk=11))
    assert streamed == positions(lambda: twin.synthesize(HUM, seed=1, first_chunk=4096)) > 0


def test_overlap_save_repeats_the_same_few_positions_at_every_seam(twin):
    network = twin._model.network
    latents = mx.zeros((1, 480, network.vocoder.generator.input_dims))

    def decode(size):
        carry = Carry()
        for span, carry.final in chunk_spans(480, itertools.repeat(size)):
            network.vocoder(network.flow(latents[:, span], carry), carry)

    whole, *streamed = (positions(lambda size=size: decode(size)) for size in (480, 240, 160, 96))
    seam = streamed[0] - whole
    assert streamed == [whole + seams * seam for seams in (1, 2, 4)]
    assert 0 < 4 * seam < 0.1 * whole


def test_seeds_hold_on_concurrent_threads(piper):
    with ThreadPoolExecutor(5) as pool:
        takes = list(pool.map(lambda seed: piper.synthesize("Pick a card.", seed=seed).samples, [1, 1, 2, None, None]))
    np.testing.assert_array_equal(takes[0], takes[1])
    for a, b in itertools.combinations(takes[1:], 2):
        assert np.abs(a[:8000] - b[:8000]).max() > 0.01


def test_an_abandoned_stream_frees_its_state(twin):
    def abandon():
        stream = twin.stream(HUM, first_chunk=1, chunk=1)
        next(stream)
        del stream
        twin.synthesize("Hi.", seed=1)
        return mx.get_active_memory()

    before = abandon()
    assert max(abandon() for _ in range(10)) <= before + 10_000


def test_fragments_give_the_audio_of_the_joined_text(piper):
    fragments = ["It co", "sts 3", ".", "50 at Dr", ". Oak's shop."]
    assert len(mlx_engines.phonemize(fragments)) == 1
    assert mlx_engines.phonemize(fragments) == mlx_engines.phonemize("".join(fragments))
    assert_same_audio(joined(piper.stream(fragments, seed=1)), piper.synthesize("".join(fragments), seed=1).samples)


def test_speech_starts_with_the_first_complete_segment(twin):
    fragments = iter(["Sit do", "wn. ", "Then stay."])
    next(twin.stream(fragments))
    assert list(fragments) == ["Then stay."]


def test_a_repeated_sentence_is_not_spoken_identically(twin):
    first, second = twin.stream("Sit down. Sit down.", seed=1, first_chunk=4096, pause=0)
    assert np.abs(first.samples[:300] - second.samples[:300]).max() > 0.01


@pytest.mark.parametrize("asynchronous_text", [False, True])
def test_astream_gives_the_same_audio_and_lets_the_loop_run(twin, asynchronous_text):
    fragments = ["Sit do", "wn. Then", " stay."]

    async def arriving():
        for fragment in fragments:
            yield fragment

    async def main():
        async def listen():
            return [chunk async for chunk in twin.astream(arriving() if asynchronous_text else fragments, seed=4)]

        task, turns = asyncio.create_task(listen()), 0
        while not task.done():
            turns += 1
            await asyncio.sleep(0)
        return task.result(), turns

    chunks, turns = asyncio.run(main())
    assert turns > len(chunks)
    assert_same_audio(joined(chunks), twin.synthesize(fragments, seed=4).samples)


def test_cancelling_one_task_leaves_the_callers_event_and_its_other_streams_alone(twin):
    shared = threading.Event()

    async def listen(started):
        chunks = []
        async for chunk in twin.astream(HUM, seed=1, first_chunk=1, chunk=3, cancel=shared):
            chunks.append(chunk)
            started.set()
        return chunks

    async def main():
        started = asyncio.Event()
        dropped, kept = asyncio.create_task(listen(started)), asyncio.create_task(listen(asyncio.Event()))
        await started.wait()
        assert dropped.cancel()
        return await kept

    assert_same_audio(joined(asyncio.run(main())), twin.synthesize(HUM, seed=1).samples)
    assert not shared.is_set()


def test_lines_keep_their_spans_and_blocks_are_spoken(twin):
    text = "# Tides\n\nIt costs *$3.50* now. Row on."
    lines = list(twin._begin({}).script.read(text))
    assert [text[slice(*line.span)] for line in lines] == ["Tides", "It costs *$3.50* now.", "Row on."]
    assert [word.source for word in lines[1].words] == ["It", "costs", "$3.50", "now."]
    blocks = [Block("heading", "Tides"), Block("paragraph", "It costs $3.50 now. Row on.")]
    assert_same_audio(twin.synthesize(blocks, seed=1).samples, twin.synthesize(text, seed=1).samples)


def test_an_editor_is_shown_every_option():
    options = [option for engine in mlx_engines.engines() for option in engine.options]
    own = {option.name: (Clip if option.is_clip else option.kind) | None for option in options}
    shown = typing.get_type_hints(SpeechOptions)
    structured = {option.name: shown[option.name] | option.kind for option in options if option.read}
    assert {name: shown.get(name) for name in own} == own | structured
    documented = set(re.findall(r"^ +([a-z_]+): ", mlx_engines.TTS.stream.__doc__, re.MULTILINE))
    assert shown.keys() - own.keys() == documented - {"text"} > {option.name for option in request._EVERY_ENGINE}
