"""Comparisons with what the reference recorded, for committed outputs and fresh ones alike."""

import warnings
from itertools import islice
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import Audio, SpeechWarning
from mlx_engines.audio.reader import resample
from mlx_engines.generation.dual import dual_frames
from mlx_engines.models.qwen3_tts import engine, speaker
from mlx_engines.models.qwen3_tts.prompt import Prompt
from mlx_engines.models.qwen3_tts.talker import Sampler
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.streaming import Carry
from tests.models.qwen3_tts import cases
from tests.support.parity import assert_module_matches, assert_same_audio


def options_of(case):
    options = {name: case[name] for name in ("voice", "language", "instruct", "voice_text") if name in case}
    if "clip" in case:
        options["voice_sample"] = Audio(cases.clip(*case["clip"]), case["clip"][1])
    return options | {"auto_language": "language" not in case, "normalize": False, "temperature": 0}


def section(recorded, case):
    return {name.removeprefix(f"{case}."): value for name, value in recorded.items() if name.startswith(f"{case}.")}


def speak(tts, text, **options):
    """Through the public API: the audio, with the frames behind it and what `generate` was given."""
    network, frames = tts._model.network, []

    def recording(*arguments):
        for frame in dual_frames(*arguments):
            frames.append(frame.tolist())
            yield frame

    with (
        mock.patch.object(engine, "dual_frames", recording),
        mock.patch.object(network, "generate", wraps=network.generate) as generate,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", SpeechWarning)
        audio = tts.synthesize(text, **options)
    tokens, settings, _ = generate.call_args.args
    return audio.samples, np.array(frames), tokens, settings


class Forced(Sampler):
    """Follows the given frames, and keeps what it would have chosen from."""

    def __init__(self, frames, *arguments):
        super().__init__(*arguments)
        self.codes, self.logits, self.hidden = iter(frames.reshape(-1).tolist()), [], []

    def first_code(self, hidden, step, key):
        self.hidden.append(hidden.reshape(-1))
        return super().first_code(hidden, step, key)

    def pick(self, book, logits, key, step=0):
        self.logits.append(logits.reshape(-1))
        return mx.array([[next(self.codes)]])


def check_case(tts, name, case, recorded, size):
    expected, network = section(recorded, name), tts._model.network
    audio, frames, tokens, settings = speak(tts, case["text"], **options_of(case), max_frames=cases.FRAMES[size])
    assert list(tokens.ids) == expected["ids"].tolist()
    codes = expected["codes"]
    if "clip" in case:
        _check_encoders(network, name, settings, expected, cases.MEL_STRIDE if size == "small" else 1)
    _check_talker(network, name, tokens, settings, expected)
    heard = np.concatenate([expected["sample_codes"], codes]) if "voice_text" in case else codes
    latents = network.codec.latents(mx.array(heard[None].astype(np.int32)), Carry(final=True))
    assert_module_matches(latents, expected["latents"], f"{name} codec transformer")
    assert frames.tolist() == codes.tolist(), f"{name} frames"
    # Upstream finds the end of the sample by a ratio of floats, which can leave one of its samples in.
    assert len(expected["audio"]) - len(audio) in (0, "voice_text" in case)
    assert_same_audio(audio, expected["audio"][-len(audio) :], f"{name} audio")


def _check_encoders(network, name, settings, expected, stride):
    samples = mx.array(resample(settings.references[0].audio, speaker.RATE).samples)[None]
    mel = speaker.log_mel(samples)
    if settings.references[0].audio.sample_rate == speaker.RATE:
        # Above a slower clip's band there is only rounding noise, whose logarithm is not repeatable.
        assert_module_matches(mel[:, ::stride], expected["mel"], f"{name} mel")
    assert_module_matches(network.speaker_encoder(mel)[0], expected["embedding"], f"{name} speaker encoder")
    latents = network.encoder.latents(samples)
    assert_module_matches(latents, expected["sample_latents"], f"{name} codec encoder")
    assert len(np.unique(expected["sample_codes"])) > 10
    assert network.encoder.quantize(latents)[0].tolist() == expected["sample_codes"].tolist(), f"{name} sample codes"
    print(f"T2 {name}: all {expected['sample_codes'].size} codes of the sample")


def _check_talker(network, name, tokens, settings, expected):
    talker, codes = network.talker, expected["codes"]
    prompt = Prompt(talker, network.config, network.voice(settings))
    rest, script = prompt.rest(tokens.ids)
    x = mx.concatenate([prompt.prefix(), rest], axis=1)
    assert_module_matches(x, expected["prompt"], f"{name} prompt")
    forced, caches = Forced(codes, talker, script, network.sampling({})), talker.large.new_caches()
    frames = dual_frames(lambda x: talker.large(x, caches), talker.small, Traces(False), x, forced, mx.random.key(0))
    list(islice(frames, len(codes)))
    assert_module_matches(mx.stack(forced.hidden), expected["hidden"][: len(codes)], f"{name} talker")
    later = [logits for index, logits in enumerate(forced.logits) if index % forced.books]
    for part, ours in (("first_logits", forced.logits[:: forced.books]), ("later_logits", later)):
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
