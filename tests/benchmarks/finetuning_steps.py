"""A training step's processor time over its reference's, on one clip, with twins of the real width and fewer layers."""

# ruff: noqa: E402
import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from mlx_engines import Audio
from mlx_engines.runtime import blas

blas.preload()  # before the rest import MLX

from tests.models.cosyvoice import cases_training as cosyvoice_cases
from tests.models.cosyvoice import twin as cosyvoice
from tests.models.cosyvoice import twin_acoustic
from tests.models.omnivoice import cases_training as omnivoice_cases
from tests.models.omnivoice import twin as omnivoice
from tests.models.omnivoice.environment import OMNIVOICE
from tests.models.qwen3_tts import cases_training as qwen3_tts_cases
from tests.models.qwen3_tts import twin as qwen3_tts
from tests.models.voxcpm import cases_training as voxcpm_cases
from tests.models.voxcpm import twin as voxcpm
from tests.models.voxcpm.environment import VOXCPM
from tests.support.environments import Environment
from tests.support.examples import example_of
from tests.support.others_environment import OTHERS
from tests.support.recorded import outputs_of
from tests.support.training import base_of, step_seconds

WORDS = 2048  # rows of text embedding, which in a shallow twin would outweigh the layers


def write_qwen3_tts(folder):
    """4 of the talker's 28 layers, and 1 of the predictor's 5."""
    config = qwen3_tts.config

    def shallow(*given):
        model = config(*given)
        model["talker_config"]["code_predictor_config"]["num_hidden_layers"] = 1
        model["talker_config"]["text_vocab_size"] = WORDS
        return model

    with mock.patch.object(qwen3_tts, "config", shallow):
        return qwen3_tts.write(folder, "0.6b-base", full=True, layers=4)


def write_voxcpm(folder):
    """2 of version 2's 28 semantic layers, and 1 of each other stack's 8 or 12."""
    config = voxcpm.config_of("2", True) | {"residual_lm_num_layers": 1}
    config["lm_config"] |= {"num_hidden_layers": 2, "vocab_size": WORDS}
    config["encoder_config"]["num_layers"] = config["dit_config"]["num_layers"] = 1
    config["audio_vae_config"] |= {"encoder_dim": 2, "decoder_dim": 128}
    return voxcpm.write(folder, config=config)


def write_omnivoice(folder):
    """4 of 28 layers."""
    config = omnivoice.config

    def shallow(*given):
        model = config(*given)
        model["llm_config"] |= {"num_hidden_layers": 4, "vocab_size": WORDS}
        return model

    with mock.patch.object(omnivoice, "config", shallow):
        return omnivoice.write(folder, full=True)


def write_cosyvoice(folder):
    """4 of version 3's 24 layers, and 4 of its flow's 22."""
    config, small = cosyvoice.qwen_config(True, 0) | {"num_hidden_layers": 4, "vocab_size": WORDS}, twin_acoustic._sizes
    with (
        mock.patch.object(cosyvoice, "qwen_config", lambda *_: config),
        mock.patch.object(twin_acoustic, "_sizes", lambda _: (small(False)[0], twin_acoustic.DiTSizes(depth=4))),
    ):
        return cosyvoice.write(folder)


class Subject(NamedTuple):
    environment: Environment
    write: Callable
    clip: Callable  # from its seconds
    text: str
    adapted: dict  # by part, the reference's layers that the recipe's adapters cover
    whole: str = ""  # and its tensors that are trained beside them


SUBJECTS = {
    "qwen3_tts": Subject(
        OTHERS,
        write_qwen3_tts,
        lambda seconds: Audio(qwen3_tts_cases.samples(seconds), 24_000),
        qwen3_tts_cases.TEXT,
        {"talker": r"talker\..*layers\..*"},
    ),
    "voxcpm": Subject(
        VOXCPM,
        write_voxcpm,
        lambda seconds: Audio(voxcpm_cases.samples(16_000, seconds), 16_000),
        voxcpm_cases.TEXT,
        {"model": r"(base_lm|residual_lm|feat_decoder)\..*self_attn\..*"},
    ),
    "omnivoice": Subject(
        OMNIVOICE,
        write_omnivoice,
        lambda seconds: Audio(omnivoice_cases.samples(seconds), 24_000),
        omnivoice_cases.TEXT,
        {"lm": r"llm\.layers\..*"},
        r"audio_(heads|embeddings)\.weight",
    ),
    "cosyvoice": Subject(
        OTHERS,
        write_cosyvoice,
        lambda seconds: Audio(cosyvoice_cases.samples(24_000, seconds), 24_000),
        cosyvoice_cases.TEXT,
        {"lm": r"lm\..*layers\..*", "flow": r"flow\..*blocks\.\d+\.(attn|ff)\..*"},
    ),
}

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.finetuning_steps", description=__doc__)
parser.add_argument("models", nargs="+", choices=SUBJECTS)
parser.add_argument("--seconds", type=float, default=6, help="of the clip")
parser.add_argument("--full", action="store_true", help="train the weights themselves, and not LoRA adapters")
arguments = parser.parse_args()

for name in arguments.models:
    subject = SUBJECTS[name]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MLX_ENGINES_HOME"] = str(Path(folder, "home"))
        Path(folder, "twin").mkdir()
        twin = subject.write(Path(folder, "twin"))
        example = example_of(twin, subject.clip(arguments.seconds), subject.text, "en")
        for part, layers in subject.adapted.items():
            rank = 0 if arguments.full else base_of(twin, [part]).parts[0].rank
            step = f"tests.models.{name}.reference_training", arguments.seconds, part * (name == "cosyvoice")
            trained = layers, subject.whole, rank
            theirs = outputs_of(subject.environment, "tests.benchmarks.peers.finetuning", twin, *step, *trained)
            ours, theirs = step_seconds(twin, example, [part], full=arguments.full), theirs["seconds"]
            print(f"{name} {part}: {ours:.2f} s over {theirs:.2f} s is {ours / theirs:.2f}", flush=True)
