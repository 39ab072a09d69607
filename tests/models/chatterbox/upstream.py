"""Loading chatterbox-tts. For a small twin, its constructors are given the twin's sizes; no forward pass is touched."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import librosa
import numpy as np
import perth
import torch
from chatterbox import mtl_tts, tts, tts_turbo
from chatterbox.models.s3gen import s3gen, xvector
from chatterbox.models.s3gen.transformer import upsample_encoder
from chatterbox.models.t3 import llama_configs
from chatterbox.models.t3.modules import cond_enc
from chatterbox.models.tokenizers import tokenizer
from chatterbox.models.voice_encoder.config import VoiceEncConfig
from perth.perth_net.perth_net_implicit.model.encoder import Encoder
from s3tokenizer import model_v2

from tests.models.chatterbox import cases

_LOADERS = {
    "english": tts.ChatterboxTTS.from_local,
    "multilingual": mtl_tts.ChatterboxMultilingualTTS.from_local,
    "multilingual-v3": partial(mtl_tts.ChatterboxMultilingualTTS.from_local, t3_model="v3"),
    "turbo": tts_turbo.ChatterboxTurboTTS.from_local,
    "nano": partial(tts_turbo.ChatterboxTurboTTS.from_local, nano=True),
}


def load(folder, variant, sizes):
    if sizes:
        _shrink(json.loads(sizes), "GPT2_small" if variant == "nano" else "GPT2_medium")
    with mock.patch.object(tokenizer, "hf_hub_download", lambda filename, **_: folder / filename):
        model = _LOADERS[variant](folder, "cpu")
    if cases.FAMILIES[variant] == "multilingual":
        words = {"".join(words): words for words in cases.CHINESE_WORDS}
        model.tokenizer.cangjie_converter.segmenter = SimpleNamespace(cut=lambda text: words[text.replace(" ", "")])
    # The checkpoint's filters have replaced librosa's, and a twin's come from the code under test.
    stored = model.s3gen.tokenizer._mel_filters.numpy()
    np.testing.assert_allclose(stored, librosa.filters.mel(sr=16_000, n_fft=400, n_mels=128), atol=1e-8)
    if sizes:
        state = torch.load(next(Path(folder).glob("perth*")))
        encoder = model.watermarker.perth_net.encoder = Encoder(json.loads(sizes)["watermark"], 128)
        encoder.load_state_dict({name.removeprefix("model.encoder."): value for name, value in state.items()})
    assert isinstance(model.watermarker, perth.PerthImplicitWatermarker)
    return model


def _override(module, name, **changes):
    original = getattr(module, name)
    setattr(module, name, lambda *args, **given: original(*args, **given | changes))


def _shrink(sizes, gpt2):
    width, layers, heads = sizes["width"], sizes["layers"], sizes["heads"]
    llama_configs.LLAMA_520M_CONFIG_DICT.update(
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=heads,
    )
    llama_configs.LLAMA_CONFIGS[gpt2].update(
        n_embd=width, hidden_size=width, n_head=heads, n_layer=layers, vocab_size=sizes["text_tokens"]
    )
    _override(tts_turbo, "T3Config", text_tokens_dict_size=sizes["text_tokens"])
    _override(cond_enc, "Perceiver", pre_attention_query_size=width, embedding_dim=width)
    VoiceEncConfig.ve_hidden_size = sizes["voice_encoder"]

    width = sizes["tokenizer"]
    small = {"n_audio_state": width, "n_audio_head": width // 64, "n_audio_layer": sizes["tokenizer_layers"]}
    model_v2.S3TokenizerV2.__init__.__defaults__ = (replace(model_v2.ModelConfig(), **small),)
    _override(s3gen, "CAMPPlus", growth_rate=sizes["growth"], init_channels=4 * sizes["growth"])
    xvector.FCM.__init__.__defaults__ = (xvector.BasicResBlock, [2, 2], sizes["growth"], 80)

    width = sizes["conformer"]
    widths = {"input_size": width, "output_size": width, "linear_units": 4 * width, "attention_heads": width // 64}
    _override(s3gen, "UpsampleConformerEncoder", num_blocks=sizes["conformer_layers"], **widths)
    _override(upsample_encoder, "PreLookaheadLayer", channels=width)
    _override(upsample_encoder, "Upsample1D", channels=width, out_channels=width)
    _override(s3gen, "CausalMaskedDiffWithXvec", input_size=width)
    depths = {"n_blocks": sizes["estimator_blocks"], "num_mid_blocks": sizes["middle_levels"]}
    _override(s3gen, "ConditionalDecoder", channels=[sizes["estimator"]], num_heads=sizes["estimator_heads"], **depths)
    _override(s3gen, "ConvRNNF0Predictor", cond_channels=sizes["vocoder"])
    _override(s3gen, "HiFTGenerator", base_channels=sizes["vocoder"])
