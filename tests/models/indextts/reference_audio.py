"""`FOLDER VERSION OUT SIZE`: the reference's networks around the GPT, one by one, on `cases_audio`.

w2v-BERT and its feature extractor are transformers', as upstream's are.
"""

import json
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
import torch
from mizuoto.nn.codecs.repcodec import IGNORED, RepCodec
from mizuoto.nn.dsp.kaldi import fbank
from mizuoto.nn.dsp.mel import MelSpectrogram, matcha_mel
from mizuoto.nn.dsp.resample import Resample
from mizuoto.nn.speaker import campplus_torch, ecapa
from mizuoto.nn.transformer.seedvc import CFM, DiTConfig, InterpolateRegulator
from mizuoto.nn.vocoders.bigvgan import BigVGAN, SpeakerBigVGAN, kaiser_sinc_filter1d
from mizuoto.runtime.loading import fold_weight_norm, load_into, load_state_dict
from mizuoto_indextts.codec import EnhancedCodec
from mizuoto_indextts.engine import W2V_LAYER, load_audio
from transformers import SeamlessM4TFeatureExtractor, Wav2Vec2BertModel

from tests.models.indextts import cases_audio as cases

T = torch.from_numpy


@contextmanager
def narrow_encoders():
    """The sizes of the small twin's two speaker encoders, which no config gives."""
    narrow_ecapa = partial(ecapa.ECAPA_TDNN, channels=(32, 32, 32, 32, 96), attention_channels=8, se_channels=8)
    narrow_campplus = partial(campplus_torch.CAMPPlus, growth_rate=4, init_channels=16)
    with (
        mock.patch.object(ecapa, "ECAPA_TDNN", narrow_ecapa),
        mock.patch.multiple(campplus_torch, CAMPPlus=narrow_campplus, FCM=partial(campplus_torch.FCM, m_channels=4)),
    ):
        yield


def loaded(module, tensors, **options):
    load_into(module, fold_weight_norm(tensors), what=type(module).__name__, **options)
    return module.eval()


def read_clip(name, rate):
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        samples, own = cases.clip(name)
        soundfile.write(file.name, (samples * 2**15).astype(np.int16), own)
        return load_audio(file.name, rate)[0]


def first_version(folder, config, clips):
    generator = loaded(
        SpeakerBigVGAN(config["bigvgan"]), load_state_dict(folder / "bigvgan_generator.pth")["generator"]
    )
    for name in clips:
        samples, rate = cases.clip(name)
        audio = Resample(rate, 24_000)(T(samples)[None])
        spectrum = MelSpectrogram(24_000, 1024, hop_length=256, power=1, n_mels=100)
        mel = spectrum(audio).clip(min=1e-7).log().mT
        yield f"{name} mel", mel
        yield f"{name} speaker", generator.speaker_encoder(mel)
    latents, mel = T(cases.vocoder_input("1.5", config["bigvgan"]["gpt_dim"])), T(cases.values("mel", 1, 50, 100))
    yield "speaker", generator.speaker_encoder(mel)
    yield "audio", generator(latents, mel)[0]
    yield "one frame's audio", generator(latents[:, :1], mel)[0]


def listening(folder, codec, clips):
    extractor = SeamlessM4TFeatureExtractor(padding_value=1)
    w2v_bert = Wav2Vec2BertModel.from_pretrained(folder / "hf_cache/w2v-bert-2.0").eval()
    del w2v_bert.encoder.layers[W2V_LAYER + 1 :]  # for memory's sake
    stats = torch.load(folder / "wav2vec2bert_stats.pt")
    campplus = loaded(campplus_torch.CAMPPlus(), load_state_dict(folder / "hf_cache/campplus_cn_common.bin"))

    def features(inputs):
        hidden = w2v_bert(**inputs, output_hidden_states=True).hidden_states[W2V_LAYER]
        return (hidden - stats["mean"]) / stats["var"].sqrt()

    def style(bank):
        return campplus((bank - bank.mean(dim=0))[None])

    extract = partial(extractor, sampling_rate=16_000, return_tensors="pt")
    for name in clips:
        audio = read_clip(name, 22_050)
        narrow = Resample(22_050, 16_000)(audio)
        yield f"{name} features", (found := features(extract(narrow)))
        yield f"{name} style", style(fbank(narrow, num_mel_bins=80))
        yield f"{name} mel", matcha_mel(audio, 1024, 80, 22_050, 256, 1024, 0, None).mT
        if isinstance(codec, RepCodec):
            yield f"{name} codes", codec.quantize(found)[0]
        if name == "long" or w2v_bert.config.hidden_size == 1024:
            inputs = extract(Resample(22_050, 16_000).double()(audio.double()))
            w2v_bert.double()
            yield f"{name} features in float64", features(inputs.to(torch.float64))
            w2v_bert.float()
        if name != "long":
            yield f"{name} emotion", features(inputs := extract(read_clip(name, 16_000)))
            yield f"{name} input features", inputs["input_features"]
            yield f"{name} mask", inputs["attention_mask"]


def later_versions(folder, version, config, clips):
    if version == "2":
        tensors = load_state_dict(folder / "hf_cache/semantic_codec/model.safetensors")
        codec = loaded(RepCodec.from_config(config["semantic_codec"]), tensors, ignore=IGNORED)
    else:
        tensors = load_state_dict(folder / "codec.pth")["model"]
        codec = loaded(EnhancedCodec.from_config(config["semantic_codec"]), tensors)
    yield from listening(folder, codec, clips)

    net, own = load_state_dict(folder / "s2mel.pth")["net"], config["s2mel"]["length_regulator"]
    cfm = loaded(CFM(DiTConfig.from_s2mel(config["s2mel"])), net["cfm"])
    sizes = own["channels"], own["sampling_ratios"], own["in_channels"], own["content_codebook_size"]
    regulator = loaded(InterpolateRegulator(*sizes), net["length_regulator"])
    shapes = [net["gpt_layer"][f"{index}.weight"].shape for index in range(3)]
    gpt_layer = loaded(torch.nn.Sequential(*(torch.nn.Linear(*shape[::-1]) for shape in shapes)), net["gpt_layer"])

    def frames(count, speed):
        """Version 2 has no speed."""
        return int((torch.tensor(count) * 1.72).long() if version == "2" else 2 * count * 1.72 * (1.0 / speed))

    yield "frames", torch.tensor([[frames(count, speed) for count in cases.CODE_COUNTS] for speed in cases.SPEEDS])
    for name, (known, count, speed, steps, guidance) in cases.FLOWS.items():
        voice = {key: T(value) for key, value in cases.voice(version, known, own["in_channels"]).items()}
        codes = T(cases.codes(count)).long()
        if version == "2":
            prompt = codec.quantizer.vq2emb(voice["codes"].long()[None]).mT
            said = codec.quantizer.vq2emb(codes[None]).mT + gpt_layer(
                T(cases.values("latents", 1, count, shapes[0][1]))
            )
        else:
            prompt, said = voice["features"], codec.decode(codes)
        yield f"{name} decoded", said
        lengths = torch.tensor([known]), torch.tensor([frames(count, speed)])
        content = torch.cat([regulator(prompt, lengths[0]), regulator(said, lengths[1])], dim=1)
        yield f"{name} content", content
        noise = T(np.random.default_rng(cases.NOISE_SEED).standard_normal((1, 80, content.shape[1]), "f"))
        arguments = content, sum(lengths), voice["mel"].mT, voice["style"]
        with mock.patch.object(torch, "randn", return_value=noise):
            mel = cfm.inference(*arguments, steps, None, inference_cfg_rate=guidance)
        yield f"{name} flow", mel[:, :, known:].mT

    vocoder = BigVGAN(json.loads((folder / "hf_cache/bigvgan/config.json").read_text()))
    loaded(vocoder, load_state_dict(folder / "hf_cache/bigvgan/bigvgan_generator.pt")["generator"])
    mel = T(cases.vocoder_input(version, 80)).mT
    yield "audio", vocoder(mel)[0]
    yield "one frame's audio", vocoder(mel[:, :, :1])[0]


def main(folder, version, out, size):
    folder, is_small = Path(folder), size == "small"
    config = json.loads((folder / "settings.json").read_text())
    # Versions 2 and 2.5 listen with the same networks.
    clips = list(cases.CLIPS) if is_small and version != "2.5" else ["odd"]
    with torch.inference_mode(), narrow_encoders() if is_small else nullcontext():
        found = dict(
            first_version(folder, config, clips) if version == "1.5" else later_versions(folder, version, config, clips)
        )
    found["low pass"] = kaiser_sinc_filter1d(0.25, 0.3, 12)[0, 0]
    arrays = {name: value.numpy() for name, value in found.items()}
    shapes = {f"{name} shape": np.array(value.shape) for name, value in arrays.items()}
    thin = {
        name: cases.thinned(value, cases.MOST_VALUES[size]) for name, value in arrays.items() if value.dtype.kind == "f"
    }
    np.savez(out, **arrays | thin | shapes)


if __name__ == "__main__":
    main(*sys.argv[1:])
