"""What is particular to CosyVoice-300M: the tensors of llm.pt and flow.pt, their settings, speakers and tokenizer."""

import json
from dataclasses import dataclass

from tests.models.chatterbox import twin_s3gen
from tests.models.cosyvoice.cases_v1 import subwords
from tests.support.layout import Layout
from tests.support.torch_writer import save_torch
from tests.support.values import normal

SPEECH_TOKENS, BANDS, SPEAKER_WIDTH = 4096, 80, 192
SPEAKERS = ("中文女", "中文男", "日语男", "粤语女", "英文女", "英文男", "韩语女")
_LANGUAGES = """en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr bg lt
la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc ka be tg sd gu
am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su"""


@dataclass(frozen=True)
class Stack:
    width: int
    layers: int


@dataclass(frozen=True)
class Sizes:
    text_tokens: int = 51_866
    text_embedding: int = 512
    text_encoder: Stack = Stack(1024, 6)
    decoder: Stack = Stack(1024, 14)
    flow_embedding: int = 512
    flow_encoder: Stack = Stack(512, 6)
    estimator: int = 256
    estimator_heads: int = 8
    estimator_blocks: int = 4
    middle_levels: int = 12


FULL = Sizes()
SMALL = Sizes(512, 64, Stack(192, 2), Stack(128, 2), 64, Stack(128, 2), 32, 2, 1, 2)


def write_parts(folder, sizes):
    """The two checkpoints, and their settings as JSON."""
    save_torch(llm(sizes), folder / "llm.pt")
    save_torch(flow(sizes), folder / "flow.pt")
    (folder / "settings.json").write_text(json.dumps(settings(sizes)))
    return folder


def llm(sizes):
    layout, width = Layout("cosyvoice-1-llm", "float32"), sizes.decoder.width
    layout.normal("text_embedding.weight", (sizes.text_tokens, sizes.text_embedding))
    _stack(layout, "text_encoder", sizes.text_embedding, sizes.text_encoder)
    layout.layer("text_encoder_affine_layer", (width, sizes.text_encoder.width))
    layout.normal("llm_embedding.weight", (2, width))
    _stack(layout, "llm", width, sizes.decoder, norms=("norm1", "norm2"))
    layout.layer("llm_decoder", (SPEECH_TOKENS + 1, width), 3)
    layout.normal("speech_embedding.weight", (SPEECH_TOKENS, width))
    layout.layer("spk_embed_affine_layer", (width, SPEAKER_WIDTH), 14)
    return layout


def flow(sizes):
    layout = Layout("cosyvoice-1-flow", "float32")
    layout.normal("input_embedding.weight", (SPEECH_TOKENS, sizes.flow_embedding))
    layout.layer("spk_embed_affine_layer", (BANDS, SPEAKER_WIDTH), 14)
    _stack(layout, "encoder", sizes.flow_embedding, sizes.flow_encoder)
    layout.layer("encoder_proj", (BANDS, sizes.flow_encoder.width))
    twin_s3gen.estimator(layout, sizes, False, "decoder.estimator", two_levels=True)
    for i in range(0, 12, 3):
        layout.layer(f"length_regulator.model.{i}", (BANDS, BANDS, 3))
        layout.norm(f"length_regulator.model.{i + 1}", BANDS)
    layout.layer("length_regulator.model.12", (BANDS, BANDS, 1), 1.5)
    return layout


def speakers():
    """What spk2info.pt holds."""
    return {name: {"embedding": normal(name, (1, SPEAKER_WIDTH))} for name in SPEAKERS}


def settings(sizes):
    """The parts of cosyvoice.yaml that describe these files. An object's tag is under "_class"."""
    causal = {"static_chunk_size": 1}
    decoder = _encoder_settings("Transformer", sizes.decoder.width, sizes.decoder) | {"input_layer": "linear_legacy"}
    solver = {"sigma_min": 1e-6, "solver": "euler", "t_scheduler": "cosine", "inference_cfg_rate": 0.7}
    return {
        "llm": _object(
            "!new:cosyvoice.llm.llm.TransformerLM",
            text_encoder_input_size=sizes.text_embedding,
            llm_input_size=sizes.decoder.width,
            llm_output_size=sizes.decoder.width,
            text_token_size=sizes.text_tokens,
            speech_token_size=SPEECH_TOKENS,
            spk_embed_dim=SPEAKER_WIDTH,
            text_encoder=_encoder_settings("Conformer", sizes.text_embedding, sizes.text_encoder) | causal,
            llm=decoder | causal,
            sampling=_object("!name:cosyvoice.utils.common.ras_sampling", top_p=0.8, top_k=25, win_size=10, tau_r=0.1),
        ),
        "flow": _object(
            "!new:cosyvoice.flow.flow.MaskedDiffWithXvec",
            input_size=sizes.flow_embedding,
            output_size=BANDS,
            spk_embed_dim=SPEAKER_WIDTH,
            vocab_size=SPEECH_TOKENS,
            input_frame_rate=50,
            encoder=_encoder_settings("Conformer", sizes.flow_embedding, sizes.flow_encoder),
            length_regulator=_object(
                "!new:cosyvoice.flow.length_regulator.InterpolateRegulator", channels=BANDS, sampling_ratios=[1] * 4
            ),
            decoder=_object(
                "!new:cosyvoice.flow.flow_matching.ConditionalCFM",
                in_channels=3 * BANDS,
                n_spks=1,
                spk_emb_dim=BANDS,
                cfm_params=_object("!new:omegaconf.DictConfig", content=solver | {"training_cfg_rate": 0.2}),
                estimator=_object(
                    "!new:cosyvoice.flow.decoder.ConditionalDecoder",
                    in_channels=4 * BANDS,
                    out_channels=BANDS,
                    channels=[sizes.estimator] * 2,
                    attention_head_dim=64,
                    n_blocks=sizes.estimator_blocks,
                    num_mid_blocks=sizes.middle_levels,
                    num_heads=sizes.estimator_heads,
                    act_fn="gelu",
                ),
            ),
        ),
        "get_tokenizer": _object(
            "!name:whisper.tokenizer.get_tokenizer", multilingual=True, num_languages=100, language="en"
        ),
        "allowed_special": "all",
    }


def tokenizer_json():
    """A small tokenizer in the form of whisper-tiny's, which has 99 languages."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    alphabet = {byte: 256 + index for index, byte in enumerate(others)}
    tokens = [subword.decode("latin-1").translate(alphabet) for subword in subwords()]
    controls = ["endoftext", "startoftranscript", *_LANGUAGES.split(), "translate", "transcribe"]
    as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    model = {
        "type": "BPE",
        "vocab": {token: index for index, token in enumerate(tokens)},
        "merges": [f"{token[:-1]} {token[-1]}" for token in tokens[256:]],
    }
    added = [{"id": index, "content": f"<|{name}|>"} for index, name in enumerate(controls, len(tokens))]
    return json.dumps({"version": "1.0", "added_tokens": added, "pre_tokenizer": as_bytes, "model": model})


def _object(tag, **arguments):
    return {"_class": tag, **arguments}


def _encoder_settings(kind, inputs, stack):
    return _object(
        f"!new:cosyvoice.transformer.encoder.{kind}Encoder",
        input_size=inputs,
        output_size=stack.width,
        attention_heads=stack.width // 64,
        linear_units=4 * stack.width,
        num_blocks=stack.layers,
        input_layer="linear",
        pos_enc_layer_type="rel_pos_espnet",
        selfattention_layer_type="rel_selfattn",
        **({"use_cnn_module": False, "macaron_style": False} if kind == "Conformer" else {}),
    )


def _stack(layout, name, inputs, stack, **names):
    twin_s3gen.conformer_stack(layout, f"{name}.", inputs, stack.width, stack.layers, **names)
    layout.norm(f"{name}.after_norm", stack.width)
