"""Our side of each output of `tests.models.gpt_sovits.reference`, and the bounds that it is held to."""

import json
from contextlib import contextmanager
from functools import cache
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import Audio
from mlx_engines.contract.job import UtteranceState
from mlx_engines.converters.models.gpt_sovits.pairs import locate
from mlx_engines.converters.models.gpt_sovits.saved import Saved
from mlx_engines.dsp.sinc import sinc_resample
from mlx_engines.g2p.models.gpt_sovits import GptSovitsTokenizer, PhoneTokens, Span
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.gpt_sovits.config import Options
from mlx_engines.models.gpt_sovits.decoders import MelDecoder
from mlx_engines.models.gpt_sovits.streams import stream_mel
from mlx_engines.models.gpt_sovits.tokens import GptPrompt, filter_logits
from mlx_engines.models.gpt_sovits.voice import log_mel, magnitudes
from mlx_engines.nn.streaming import Carry
from mlx_engines.synthesis import request
from tests.models.gpt_sovits import cases
from tests.models.gpt_sovits.twin import VERSIONS
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, assert_same_audio, committed, given_noise

CLIP, OTHER_CLIP = (Audio(cases.clip(number), cases.RATE) for number in range(2))
VOICE = {"voice_sample": CLIP, "voice_text": "The words of the clip."}
TRANSCRIPT, TEXT = (
    PhoneTokens(tuple(ids), "", spans=tuple(Span(*span) for span in spans))
    for ids, spans in (cases.TRANSCRIPT, cases.TEXT)
)
COMMITTED = (*VERSIONS, "v4-lora", "v5turbo-lora")
_WHOLE = ("prompt", "tokens", "choices", "sampler")


@cache
def expected(variant, source="gpt_sovits"):
    outputs = committed(source).items()
    return {name.partition("/")[2]: value for name, value in outputs if name.startswith(f"{variant}/")}


def reference_outputs(sources, scratch, *, full):
    """For each checkpoint, from one process."""
    jobs = []
    for index, files in enumerate(map(locate, sources)):
        job = {"files": files, "version": Saved.read(files["sovits"]).version(), "full": full}
        jobs.append(job | {"out": scratch / f"reference{index}.npz"})
    OTHERS.run("tests.models.gpt_sovits.reference", *(json.dumps(job, default=str) for job in jobs))
    return [dict(np.load(job["out"])) for job in jobs]


def thinned(outputs):
    return {name: value if name in _WHOLE else cases.thinned(value) for name, value in outputs.items()}


@contextmanager
def given_phones():
    """The front end is compared on its own."""
    with (
        mock.patch.object(GptSovitsTokenizer, "encode", return_value=TEXT),
        mock.patch.object(GptSovitsTokenizer, "encode_transcript", return_value=TRANSCRIPT),
    ):
        yield


def speak(tts, **options):
    with given_phones(), given_noise(cases.NOISE_SEED):
        return tts.synthesize("Text.", top_k=1, **VOICE | options).samples


def written(engine, prompt, options, limit):
    """The GPT's tokens."""
    row = engine.decoding.new_row(GptPrompt(*prompt), options, limit, mx.random.key(0), UtteranceState())
    list(generate_tokens(engine.decoding, row))
    return row.tokens


class Ours:
    """Has a method for each output. `expected` gives the tokens that are forced."""

    def __init__(self, tts, expected, *, full=False):
        self.tts, self.expected, self.full = tts, expected, full
        self.model, self.engine = tts._model.network, tts._model.engine
        self.decoder, self.version = self.model.decoder, tts._bundle.read_json()["version"]
        self._voice, self._codes = _values(2, 1, 1, self.model.voice.width), mx.array(cases.tokens(1, 11))

    def check(self, name, *, thin=False):
        expected = self.expected[name]
        ours = self.windows(int(name.partition("_")[2])) if name.startswith("windows") else getattr(self, name)()
        ours, label = thinned({name: ours})[name] if thin else np.asarray(ours), f"{self.version} {name}"
        if expected.dtype.kind == "i":
            assert len(set(expected.tolist())) > 3, f"{label}: the tokens are not alive"
            np.testing.assert_array_equal(ours, expected, err_msg=label)
        elif name.startswith("audio"):
            assert_same_audio(ours, expected, label)
        else:
            assert_module_matches(ours, expected, label)

    def hubert(self):
        return self.engine.hubert_frames(CLIP)

    def prompt(self):
        return self.model.quantizer.encode(self.hubert())[0]

    def bert(self):
        return self.engine.text_features(TEXT)

    def logits(self):
        gpt, prompt = self.model.gpt, self._gpt_inputs()
        cache, (x, mask) = gpt.transformer.new_cache(), gpt.embed_prompt(*prompt)
        forced = mx.array(self.expected["tokens"].astype(np.int32)).reshape(-1, 1, 1)
        rows = [gpt(x, cache, mask)]
        rows += [gpt(gpt.embed_tokens(token, prompt[2].size + index), cache) for index, token in enumerate(forced)]
        return mx.concatenate(rows)

    def choices(self):
        return self.logits()[:, :-1].argmax(axis=1)

    def tokens(self):
        return written(self.engine, self._gpt_inputs(), Options(temperature=0), len(self.expected["tokens"]) + 1)

    def sampler(self):
        seen = mx.array(np.isin(np.arange(1025), cases.tokens(12, 400)))
        settings = [
            Options(temperature=t, top_k=k, top_p=p, repetition_penalty=penalty) for k, p, t, penalty in cases.SAMPLING
        ]
        return mx.stack([mx.softmax(filter_logits(2 * _values(11, 1025), seen, s) / s.temperature) for s in settings])

    def spectrum(self):
        return magnitudes(sinc_resample(CLIP.samples, cases.RATE, 32000), 2048, 640)

    def log_mel(self):
        return log_mel(CLIP, self.decoder.config.mel)

    def voice(self):
        return self.model.voice.encode(CLIP)

    def speaker(self):
        return self.model.voice.speaker(3 * _values(3, 1, 37, 80))

    def content(self, speed=1):
        return self.model.content(
            self.model.quantizer.decode(self._codes[None]), mx.array([TEXT.ids]), self._voice, speed
        )

    def flow(self):
        return self.decoder.flow(self._latents(), Carry(final=True), self._voice)

    def vocoder(self):
        latents = 3 * self._latents() - 5 if isinstance(self.decoder, MelDecoder) else self._latents()
        return self.decoder.vocoder(latents, Carry(final=True), self._voice)

    def features(self):
        return self.decoder.features(self.content(cases.SPEED), self._voice, self._codes.size, cases.SPEED)

    def dit(self):
        features = _values(7, 1, 40, self.decoder.bridge.bias.size)
        prompt = mx.concatenate([_values(6, 1, 15, 100), features[:, :15]], axis=-1)
        context = self.decoder.context(features[:, 15:], prompt, False)
        return self.decoder.dit(_values(5, 1, 40, 100), context, self.decoder.modulations(4), 3)

    def windows(self, known):
        """What reaches the vocoder."""
        decoder, width = self.decoder, self.decoder.bridge.bias.size
        prompt = decoder.prompt(_values(8, 1, known + 7, width), _values(10, 1, known, 100) * 7 - 5)
        features = _values(9, 1, dict(cases.WINDOWS)[known], width)
        asked, _, _ = request.resolve(self.tts._spec, self.tts._bundle, {})
        vocoder = mock.Mock(side_effect=lambda mel, _: mel, generator=decoder.vocoder.generator)
        with mock.patch.object(decoder, "vocoder", vocoder), given_noise(cases.NOISE_SEED):
            list(stream_mel(decoder, features, prompt, asked, Options(steps=2), mx.random.key(0)))
        return mx.concatenate([call.args[0] for call in vocoder.call_args_list], axis=1)

    def audio(self):
        return speak(self.tts, steps=cases.steps(self.version, self.full))

    def audio_varied(self):
        if isinstance(self.decoder, MelDecoder):
            return speak(self.tts, speed=cases.SPEED, steps=3, guidance=0.7 if "v5" in self.version else None)
        return speak(self.tts, voice_sample=[CLIP, OTHER_CLIP], voice_text=None, speed=cases.SPEED, noise_scale=0.3)

    def audio_en(self):
        return self._from_text("en")

    def audio_ja(self):
        return self._from_text("ja")

    def audio_zh(self):
        return self._from_text("zh")

    def _from_text(self, language):
        transcript, text = cases.TEXTS[language]
        voice = {"voice_sample": Audio(cases.speech(), cases.RATE), "voice_text": transcript}
        steps = 2 if isinstance(self.decoder, MelDecoder) else None
        with given_noise(cases.NOISE_SEED):
            return self.tts.synthesize(text, language=language, top_k=1, steps=steps, **voice).samples

    def _gpt_inputs(self):
        features = mx.concatenate([self.engine.text_features(tokens) for tokens in (TRANSCRIPT, TEXT)])
        return mx.array(TRANSCRIPT.ids + TEXT.ids), features, mx.array(self.expected["prompt"].astype(np.int32))

    def _latents(self):
        return _values(4, 1, 9, self.decoder.vocoder.generator.input_dims)


def _values(*arguments):
    return mx.array(cases.values(*arguments))
