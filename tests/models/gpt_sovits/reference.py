"""`python -m tests.models.gpt_sovits.reference JOB...`: Mizuoto's GPT-SoVITS, with transformers' HuBERT and BERT.

They are joined as upstream's `TTS.run` joins them. A JOB is JSON: the `files` by role, the `version`, `full`,
and the npz file to write, `out`. Outputs are channels last.
"""

import json
import sys
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from unittest import mock

import librosa
import numpy as np
import torch
import transformers
from mizuoto.engines.gptsovits import audio, checkpoints, sovits, sovits_v3, sv, t2s, vocoder
from mizuoto.runtime.loading import load_into

from tests.models.gpt_sovits import cases


def tensor(array):
    return torch.from_numpy(np.ascontiguousarray(array))


def first(*arguments):
    """Seeded values, drawn channels last and given channels first."""
    return tensor(cases.values(*arguments).swapaxes(1, 2))


def last(x):
    return x.transpose(1, 2).numpy()


@contextmanager
def given_noise():
    generator = np.random.default_rng(cases.NOISE_SEED)

    def draw(shape, **_):
        return tensor(generator.standard_normal((shape[0], shape[2], shape[1]), "f").swapaxes(1, 2))

    with (
        mock.patch.object(torch, "randn", draw),
        mock.patch.object(torch.Tensor, "normal_", lambda x, **_: draw(x.shape)),
    ):
        yield


@contextmanager
def small_sizes():
    """The small twins' sizes, where no checkpoint states them."""
    from_hps = sovits.SynthesizerTrn.from_hps

    def narrow(*arguments, **options):
        model = from_hps(*arguments, **options)
        if model.is_v2pro:
            model.sv_emb = torch.nn.Linear(2560, model.gin_channels)
        return model

    dit = {"dim": 64, "depth": 2, "heads": 2, "conv_layers": 2}
    v3 = partial(sovits_v3.SynthesizerTrnV3, bridge_channels=32, wn_layers=2, dit=dit)
    with (
        mock.patch.object(sovits.SynthesizerTrn, "from_hps", narrow),
        mock.patch.object(sovits_v3, "SynthesizerTrnV3", v3),
        mock.patch.object(sv, "load_sv", partial(sv.load_sv, m_channels=8, num_blocks=(1, 2, 2, 1))),
        mock.patch.dict(vocoder.V4_CONFIG, upsample_initial_channel=64),
    ):
        yield


@cache
def pretrained(kind, weights):
    return kind.from_pretrained(Path(weights).parent, dtype=torch.float32).eval()


class Reference:
    def __init__(self, files, version, full):
        self.version, self.full, self.has_flow = version, full, not version.startswith("v2")
        self.out = {}
        self.hubert = pretrained(transformers.HubertModel, files["hubert"])
        self.bert = pretrained(transformers.BertForMaskedLM, files["bert"])
        saved = checkpoints.load_checkpoint(files["gpt"])
        config = t2s.T2SConfig.from_checkpoint(saved["config"])
        config.bert_dim = self.bert.config.hidden_size
        self.gpt = t2s.Text2SemanticDecoder(config).eval()
        load_into(self.gpt, t2s.t2s_state(saved["weight"]), what="GPT")
        self.gpt.float()
        with ExitStack() if full else small_sizes():
            if self.has_flow:
                self.sovits = sovits_v3.load_synthesizer(files["sovits"], version, lora_base=files.get("base"))
                self.vocoder = vocoder.load_vocoder(files["vocoder"])
            else:
                self.sovits, _ = sovits.load_synthesizer(files["sovits"])
            self.speaker = sv.load_sv(files["speaker"]) if "Pro" in version else None

    def features(self, spans):
        rows = []
        for phones, *bert in spans:
            if not bert:
                rows.append(torch.zeros(phones, self.bert.config.hidden_size))
                continue
            hidden = self.bert(torch.tensor([bert[0]]), output_hidden_states=True).hidden_states[-3][0, 1:-1]
            rows.append(hidden.repeat_interleave(torch.tensor(bert[1]), dim=0))
        return torch.cat(rows)

    def listen(self, clip):
        """A clip's spectrogram, and its speaker vector."""
        spectrum, samples = sovits.reference_spec(
            audio.resample(tensor(clip)[None], cases.RATE, 32000), 2048, 640, 2048
        )
        return spectrum, self.speaker and sv.sv_embedding(self.speaker, audio.resample(samples, 32000, 16000))

    def write(self, phones, features, prompt):
        """The GPT's greedy tokens, and the logits of each step."""
        logits = []
        hook = self.gpt.ar_predict_layer.register_forward_hook(lambda _, __, y: logits.append(y[0].clone()))
        steps = self.gpt.infer_naive(torch.tensor([phones]), prompt, features.T[None], t2s.Sampling(top_k=1), None)
        tokens, count = next(steps)
        hook.remove()
        return tokens[None, :, -count:].long(), torch.stack(logits).numpy()

    def speech(self):
        out, clip = self.out, cases.clip()
        samples = np.pad(librosa.resample(clip, orig_sr=cases.RATE, target_sr=16000), (0, 9600))
        frames = self.hubert(tensor(samples)[None]).last_hidden_state
        prompt = self.sovits.extract_latent(frames.transpose(1, 2))[0]
        known, new = self.features(cases.TRANSCRIPT[1]), self.features(cases.TEXT[1])
        tokens, out["logits"] = self.write(cases.TRANSCRIPT[0] + cases.TEXT[0], torch.cat([known, new]), prompt)
        out.update(hubert=frames.numpy(), bert=new.numpy(), prompt=prompt[0].numpy(), tokens=tokens[0, 0].numpy())
        out["choices"] = out["logits"][:, :-1].argmax(axis=1)  # a twin's likeliest token is always the end
        spectrum, speaker = self.listen(clip)
        out["spectrum"] = last(spectrum)
        phones = torch.tensor([cases.TEXT[0]])
        if self.has_flow:
            out["voice"] = last(self.sovits.reference_embedding(spectrum))
            mel = sovits_v3.reference_mel(audio.resample(tensor(clip)[None], cases.RATE, 32000))
            out["log_mel"] = last(sovits_v3.denorm_spec(mel))
            known = sovits_v3.Prompt(prompt[0], cases.TRANSCRIPT[0], spectrum, mel)
            steps = cases.steps(self.version, self.full)
            speak = partial(
                sovits_v3.vocoder_synthesis, self.sovits, self.vocoder, known, tokens, phones, sample_steps=steps
            )
            calls = {"audio": speak}
            if not self.full and self.version == "v5turbo":
                calls["audio_varied"] = partial(speak, speed=cases.SPEED, sample_steps=3, cfg_rate=0.7)
        else:
            out["voice"] = last(self.sovits.reference_embedding(spectrum, speaker))
            calls = {"audio": partial(self.sovits.decode, tokens, phones, [spectrum], sv_emb=[speaker])}
            if self.version == "v2Pro":  # two clips, no transcript, and another speed and noise
                spectra, speakers = map(list, zip((spectrum, speaker), self.listen(cases.clip(1)), strict=True))
                free, _ = self.write(cases.TEXT[0], new, None)
                calls["audio_varied"] = partial(self.sovits.decode, free, phones, spectra, 0.3, cases.SPEED, speakers)
        for name, call in calls.items():
            with given_noise():
                out[name] = call().reshape(-1).numpy()

    def modules(self):
        """Each on seeded inputs."""
        out, model = self.out, self.sovits
        codes, phones = tensor(cases.tokens(1, 11)).long()[None, None], torch.tensor([cases.TEXT[0]])
        vectors = model.quantizer.decode(codes).repeat_interleave(2, dim=2)
        voice = first(2, 1, 1, model.ref_enc.fc.fc.out_features)
        narrow = model.ge_to512(voice.transpose(1, 2)).transpose(1, 2) if self.speaker else voice
        out["content"] = last(model.enc_p.features(vectors, torch.tensor([22]), phones, torch.tensor([9]), narrow))
        if self.speaker:
            out["speaker"] = self.speaker.forward3(tensor(3 * cases.values(3, 1, 37, 80))).numpy()
        if not self.has_flow:
            latents = first(4, 1, 9, model.inter_channels)
            out["flow"] = last(model.flow(latents, torch.ones(1, 1, 9), g=voice, reverse=True))
            out["vocoder"] = model.dec(latents, g=voice)[:, 0].numpy()
            return
        features = model.decode_encp(codes, phones, None, voice, cases.SPEED)[0]
        out["features"] = last(features)
        out["vocoder"] = self.vocoder(3 * first(4, 1, 9, 100) - 5)[:, 0].numpy()
        width, mel = features.shape[1], torch.nn.functional.pad(first(6, 1, 15, 100), (0, 25))
        times = torch.tensor([0.75]), torch.tensor([0.25])
        out["dit"] = model.cfm.estimator(first(5, 1, 40, 100), mel, torch.tensor([40]), *times, first(7, 1, 40, width))[
            0
        ].numpy()
        for known, fresh in () if self.full else cases.WINDOWS:
            out[f"windows_{known}"] = self.windows(known, fresh, width)

    def windows(self, known, fresh, width):
        features = [(first(8, 1, known + 7, width), None), (first(9, 1, fresh, width), None)]
        prompt = sovits_v3.Prompt(torch.zeros(1), [0], torch.zeros(1), first(10, 1, known, 100))
        with given_noise(), mock.patch.object(self.sovits, "decode_encp", side_effect=features):
            mel = sovits_v3.vocoder_synthesis(self.sovits, lambda x: x[None, None], prompt, None, None, sample_steps=2)
        return last(mel)

    def sampler(self):
        """The probabilities that tokens are drawn with."""
        rows = []
        for top_k, top_p, temperature, penalty in cases.SAMPLING:
            logits, seen = tensor(2 * cases.values(11, 1, 1025)), tensor(cases.tokens(12, 400))[None]
            softmax = torch.nn.functional.softmax
            with mock.patch.object(torch.nn.functional, "softmax", wraps=softmax) as spy:
                t2s.sample(logits, seen, t2s.Sampling(top_k, top_p, temperature, penalty), None)
            rows.append(softmax(spy.call_args.args[0][0], dim=-1).numpy())
        self.out["sampler"] = np.stack(rows)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for job in map(json.loads, sys.argv[1:]):
        reference = Reference(job["files"], job["version"], job["full"])
        reference.speech()
        reference.modules()
        reference.sampler()
        np.savez(job["out"], **reference.out)
        del reference
