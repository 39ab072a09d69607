"""A padded row equals that row alone, in the layers that take a `Padding`."""

import mlx.core as mx
import pytest

import mlx_engines
from mlx_engines.nn.padding import pad_rows, split_rows
from mlx_engines.nn.streaming import Carry
from tests.models.chatterbox import twin as chatterbox
from tests.models.gpt_sovits import twin
from tests.support.parity import assert_module_matches
from tests.support.values import normal

LENGTHS = (13, 40, 7)


def check(layer, rows, alone=lambda: None):
    batch, padding = pad_rows(rows)
    for row, found in zip(rows, split_rows(layer(batch, padding), padding), strict=True):
        assert_module_matches(found, layer(row, alone()))
    with pytest.raises(AssertionError):  # without it, the padding leaks in
        assert_module_matches(split_rows(layer(batch, alone()), padding)[0], layer(rows[0], alone()))


def signals(width):
    return [mx.array(normal(str(length), (1, length, width))) for length in LENGTHS]


def test_the_vits_flow_and_vocoder(piper_twin):
    piper = mlx_engines.load(piper_twin)._model.network
    check(lambda x, carry: piper.vocoder(piper.flow(x, carry), carry), signals(64), lambda: Carry(final=True))


def test_pipers_durations_before_they_are_rounded(piper_twin):
    durations = mlx_engines.load(piper_twin)._model.network.durations
    check(lambda x, padding: durations(x, x[..., :2], None, padding), signals(durations.pre.input_dims))


def test_pipers_text_encoder(piper_twin):
    encoder = mlx_engines.load(piper_twin)._model.network.encoder
    check(lambda ids, padding: encoder(ids, padding)[1], [mx.arange(1, 1 + length)[None] for length in LENGTHS])


def test_the_s3_flow_with_its_solver(tmp_path):
    flow = mlx_engines.load(chatterbox.write(tmp_path, "english"))._model.network.flow
    prompt, speaker = (mx.array(normal("voice", shape)) for shape in ((1, 4, 80), (1, flow.speaker_proj.input_dims)))

    def solve(tokens, padding):
        rows = len(tokens)
        conditions = flow.conditions(tokens, mx.repeat(prompt, rows, 0), mx.repeat(speaker, rows, 0), padding)
        return [*flow.solve(conditions, 2, [mx.random.key(1)] * rows, padding)][-1]

    check(solve, [mx.arange(1, 1 + length)[None] for length in LENGTHS])


def test_bert_convnext_and_the_dit(tmp_path):
    model = mlx_engines.load(twin.write(tmp_path, "v5turbo"))._model.network
    dit, modulations = model.decoder.dit, model.decoder.modulations(2)
    check(lambda ids, padding: model.bert(ids, padding=padding), [mx.arange(1, 1 + length)[None] for length in LENGTHS])
    check(model.decoder.feature_blocks[0], signals(model.decoder.bridge.output_dims))
    check(lambda x, padding: dit(x, dit.state_proj(-x) / 2, modulations, 1, padding), signals(100))
