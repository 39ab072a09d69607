"""Comparisons with what the reference recorded, for committed outputs and fresh ones alike."""

import warnings
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import Audio, SpeechWarning
from mlx_engines.audio.reader import resample
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.qwen3_tts import speaker
from mlx_engines.models.qwen3_tts.tokens import TalkerDecoding
from mlx_engines.nn.streaming import Carry
from tests.models.qwen3_tts import cases
from tests.support.loop import watching_rows
from tests.support.parity import assert_module_matches, assert_same_audio
from tests.support.recorded import section


def options_of(case):
    options = {name: case[name] for name in ("voice", "language", "instruct", "voice_text") if name in case}
    if "clip" in case:
        options["voice_sample"] = Audio(cases.clip(*case["clip"]), case["clip"][1])
    return options | {"auto_language": "language" not in case, "normalize": False, "temperature": 0}


def speak(tts, text, **options):
    """Through the public API: the audio, with the frames behind it and the engine's job."""
    engine = tts._model.engine
    with (
        watching_rows() as rows,
        mock.patch.object(engine, "generate", wraps=engine.generate) as generate,
        warnings.catch_warnings(action="ignore", category=SpeechWarning),
    ):
        audio = tts.synthesize(text, **options)
    (job,) = generate.call_args.args
    return audio.samples, np.array([frame for row in rows for frame in row.tokens]), job


class Forced:
    """A sampler that follows the given frames, and keeps what it would have chosen from."""

    def __init__(self, frames):
        self.codes, self.logits = iter(frames.reshape(-1).tolist()), []

    def draw(self, logits, key):
        self.logits.append(logits.reshape(-1))
        return mx.array([[next(self.codes)]])


def check_case(tts, name, case, recorded, size):
    expected, network = section(recorded, name), tts._model.network
    audio, frames, job = speak(tts, case["text"], **options_of(case), max_frames=cases.FRAMES[size])
    assert list(job.tokens.ids) == expected["ids"].tolist()
    codes = expected["codes"]
    if "clip" in case:
        _check_encoders(network, name, job.voice, expected, cases.MEL_STRIDE if size == "small" else 1)
    _check_talker(tts._model.engine, name, job, expected)
    heard = np.concatenate([expected["sample_codes"], codes]) if "voice_text" in case else codes
    latents = network.codec.latents(mx.array(heard[None].astype(np.int32)), Carry(final=True))
    assert_module_matches(latents, expected["latents"], f"{name} codec transformer")
    assert frames.tolist() == codes.tolist(), f"{name} frames"
    # Upstream finds the end of the sample by a ratio of floats, which can leave one of its samples in.
    assert len(expected["audio"]) - len(audio) in (0, "voice_text" in case)
    assert_same_audio(audio, expected["audio"][-len(audio) :], f"{name} audio")


def _check_encoders(network, name, voice, expected, stride):
    samples = mx.array(resample(voice.references[0].audio, speaker.RATE).samples)[None]
    mel = speaker.log_mel(samples)
    if voice.references[0].audio.sample_rate == speaker.RATE:
        # Above a slower clip's band there is only rounding noise, whose logarithm is not repeatable.
        assert_module_matches(mel[:, ::stride], expected["mel"], f"{name} mel")
    assert_module_matches(network.speaker_encoder(mel)[0], expected["embedding"], f"{name} speaker encoder")
    latents = network.encoder(samples)
    assert_module_matches(latents, expected["sample_latents"], f"{name} codec encoder")
    assert len(np.unique(expected["sample_codes"])) > 10
    assert network.encoder.quantize(latents)[0].tolist() == expected["sample_codes"].tolist(), f"{name} sample codes"
    print(f"T2 {name}: all {expected['sample_codes'].size} codes of the sample")


def _check_talker(engine, name, job, expected):
    codes = expected["codes"]
    row, forced, decoding = engine.new_row(job), Forced(codes), TalkerDecoding(engine.model.talker, False)
    assert_module_matches(
        mx.concatenate([row.prompt.prefix(), row.inputs], axis=1), expected["prompt"], f"{name} prompt"
    )
    row.limit, row.sampler, row.first_sampler = len(codes), forced, forced
    with (
        mock.patch.object(decoding, "constrain", lambda row, logits: logits),
        mock.patch.object(decoding, "first_logits", wraps=decoding.first_logits) as head,
    ):
        list(generate_tokens(decoding, row))
    hidden = mx.concatenate([call.args[0][0] for call in head.call_args_list])
    assert_module_matches(hidden, expected["hidden"][: len(codes)], f"{name} talker")
    later = [logits for index, logits in enumerate(forced.logits) if index % codes.shape[1]]
    for part, ours in (("first_logits", forced.logits[:: codes.shape[1]]), ("later_logits", later)):
        ours, theirs = np.array(mx.stack(ours)), expected[part][: len(ours)]
        assert_module_matches(ours, theirs, f"{name} {part}")
        assert ours.argmax(-1).tolist() == theirs.argmax(-1).tolist()
    print(f"T2 {name}: all {codes.size} choices")


def check_ids(tokenizer, recorded):
    for index, text in enumerate(cases.TEXTS):
        assert list(tokenizer.encode([text], "en").ids) == recorded[str(index)].tolist(), text


def decode(codec, codes, chunk):
    carry, pieces = Carry(), []
    for start in range(0, codes.shape[1], chunk):
        pieces.append(codec(mx.array(codes[:, start : start + chunk]), carry)[0])
        mx.eval(pieces[-1], carry.held)
    return np.concatenate(pieces)
