"""Our engine against a set of the reference's outputs, committed or fresh."""

import itertools
import warnings
from contextlib import contextmanager
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import Audio, SpeechWarning
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.g2p.models.fish import FishTokenizer
from mlx_engines.models.fish import sampling
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import worker
from tests.models.fish import cases
from tests.support.graphs import plain_loops
from tests.support.loop import watching_rows, without_look_ahead
from tests.support.parity import assert_module_matches, assert_same_audio


def network_of(tts):
    return tts._model.network


def voice(count, full=False):
    clips = [Audio(samples, 44100) for samples in cases.clips(full)[:count]]
    return {"voice_sample": clips, "voice_text": cases.TRANSCRIPTS[:count]} if count else {}


def check_prompts(description, expected):
    """T0."""
    tokenizer = FishTokenizer(description)
    frames = (cases.codes(3)[:, 0] + tokenizer.describe()["first_code"]).tolist()
    for index, text in enumerate(cases.TEXTS):
        system = tokenizer.system(cases.TRANSCRIPTS) + frames if index % 2 else tokenizer.system()
        ours = [*system, *tokenizer.end_of_turn, *tokenizer.encode([text], "en").ids]
        assert ours == expected[f"prompt{index}"].tolist(), text


def description_of(bundle):
    return Bundle.open(bundle).read_json("tokenizer.json")


def check_nuclei(expected):
    """T0."""
    for top_p, top_k in cases.NUCLEI:
        kept = np.isfinite(sampling.Sampler(1, top_p, top_k).candidates(mx.array(cases.sampler_logits())))
        np.testing.assert_array_equal(kept, expected[f"nucleus-{top_p}-{top_k}"])


def check_encoder(tts, expected, full=False):
    """T1 and T2."""
    network = network_of(tts)
    for index, clip in enumerate(cases.clips(full)):

        def encode(clip=clip):
            latents = network.encoder.encode(mx.array(clip))
            return np.array(latents[0]), np.array(network.codec.quantizer.encode(latents)[0])

        latents, codes = worker.run(encode)
        assert_module_matches(latents[cases.KEPT_FRAMES], expected[f"clip{index}.latents"], f"encoder, clip {index}")
        np.testing.assert_array_equal(codes, expected[f"clip{index}.codes"])
        print(f"T2 encoder: all {codes.size} codes")


def check_codec(tts, expected):
    """T1."""
    codec, codes = network_of(tts).codec, cases.codes(cases.LONG)[None]
    latents = worker.run(lambda: np.array(codec.latents(mx.array(codes), Carry(final=True))[0]))
    assert_module_matches(latents[cases.KEPT_FRAMES], expected["codec.latents"], "codec transformer")
    audio = worker.run(lambda: np.array(codec(mx.array(codes[:, : cases.HEARD]), Carry(final=True))[0]))
    assert_module_matches(audio, expected["codec.audio"], "codec decoder")


@contextmanager
def recording(forced=None):
    """Notes every frame, and both models' logits. `forced` frames take the place of those that are drawn."""
    seen = {"slow": [], "fast": [], "frames": []}
    draw_semantic, draw, inside = sampling.Sampler.draw_semantic, sampling.Sampler.draw, []
    codes = None if forced is None else iter(forced.reshape(-1, 1, 1))

    def semantic(sampler, logits, recent, key):
        seen["slow"].append(np.array(logits[0, 0]))
        inside.append(True)
        code = mx.array(next(codes), mx.int32) if codes else draw_semantic(sampler, logits, recent, key)
        inside.pop()
        return code

    def later(sampler, logits, key):
        if not inside:
            seen["fast"].append(np.array(logits[0, 0]))
        return mx.array(next(codes), mx.int32) if codes else draw(sampler, logits, key)

    with (
        plain_loops(),
        without_look_ahead(),
        watching_rows() as rows,
        mock.patch.multiple(sampling.Sampler, draw_semantic=semantic, draw=later),
        warnings.catch_warnings(action="ignore", category=SpeechWarning),
    ):
        yield seen
    seen["frames"] = [frame for row in rows for frame in row.tokens]


def check_logits(tts, expected, name, full=False):
    """T2, and T1 of both models: the first segment, with the reference's frames forced."""
    clips, lines, _, _ = cases.SPEECHES[name]
    frames = expected[f"{name}.frames"][: expected[f"{name}.lengths"][0]]
    with recording(frames) as seen:
        tts.synthesize(lines[0], max_frames=len(frames), **voice(clips, full))
    for kind in ("slow", "fast"):
        logits = np.stack(seen[kind])
        assert_module_matches(logits[:, cases.KEPT_LOGITS], expected[f"{name}.{kind}.logits"], f"{kind} model, {name}")
        np.testing.assert_array_equal(logits.argmax(axis=-1), expected[f"{name}.{kind}.best"])
        print(f"T2 {kind} model, {name}: all {len(logits)} decisions")


def check_speech(tts, expected, name, full=False):
    """T3. Sampled speech gets the reference's noise."""
    clips, lines, options, seed = cases.SPEECHES[name]
    draws = itertools.count()

    def categorical(logits, key):
        noise = cases.uniform(seed, next(draws), logits.shape[-1])
        return mx.argmax(logits - mx.log(-mx.log(mx.array(noise))), axis=-1)

    options = {"temperature": 0} if name == "greedy" else options
    with recording() as seen, mock.patch("mlx_engines.generation.sampling.categorical", categorical):
        audio = tts.synthesize(
            " ".join(lines), pause=0, max_frames=cases.frame_limit(name, full), **options, **voice(clips, full)
        )
    np.testing.assert_array_equal(seen["frames"], expected[f"{name}.frames"])
    assert_same_audio(audio.samples, expected[f"{name}.audio"], f"{name}, {len(seen['frames'])} frames")
