"""What Magpie exports to CoreML: its stages at fixed sizes, with both guidance branches in each batch."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import mlx.core as mx

from mlx_engines.models.magpie.engine import Magpie
from mlx_engines.models.magpie.model import MagpieModel
from mlx_engines.models.magpie.stages import Memory
from mlx_engines.models.magpie.transformer import Layer
from mlx_engines.nn.export.declare import NEXT, Component, Port
from mlx_engines.nn.export.streaming import audio_decoder
from mlx_engines.nn.layers import Embedding

_TOKENS = 512  # a segment's, with room for the languages that are read byte by byte
_CODEC_FRAMES = 8
_BRANCHES = 2
_GUIDED = "Logits come for two branches; use `cfg_scale * first + (1 - cfg_scale) * second`."


class _Appended:
    """A cache whose new keys and values follow those that it was given. The caller keeps them."""

    offset = 0

    def __init__(self, *past: mx.array) -> None:
        self._past = past

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]:
        self.new = keys, values
        if not self._past:
            return self.new
        return mx.concatenate([self._past[0], keys], axis=2), mx.concatenate([self._past[1], values], axis=2)


class _Written:
    """A cache of fixed size, written at one position."""

    offset = 0

    def __init__(self, keys: mx.array, values: mx.array, position: mx.array) -> None:
        self.new, self._position = (keys, values), position

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]:
        self.new = (
            mx.slice_update(self.new[0], keys, self._position, (2,)),
            mx.slice_update(self.new[1], values, self._position, (2,)),
        )
        return self.new


def components(magpie: Magpie) -> list[Component]:
    model, facts = magpie.stages, magpie.facts
    assert isinstance(model, MagpieModel)
    codes = Port((1, _CODEC_FRAMES, facts.codebooks), "each frame's codes, all below `start_code`", "int32")
    encoder, text = _encoder(model, min(_TOKENS, facts.max_tokens))
    return [
        encoder,
        _prefill(model, text),
        _step(magpie, model, text),
        _local(model),
        audio_decoder("codec", lambda carry, codes: model.decode(codes, carry), {"codes": codes}),
    ]


def _encoder(model: MagpieModel, tokens: int) -> tuple[Component, dict[str, Port]]:
    """With the inputs through which the decoder reads the text."""

    def encode(tokens: mx.array) -> dict[str, mx.array]:
        keys, values = zip(*model.encode(tokens, 1), strict=True)
        return {"text_keys": mx.concatenate(list(keys)), "text_values": mx.concatenate(list(values))}

    about = "(decoder layers, heads, tokens, width), for the decoder's cross-attention"
    shapes = {name: array.shape for name, array in encode(mx.zeros((1, tokens), mx.int32)).items()}
    text = {name: Port(shape, "from `text_encoder`") for name, shape in shapes.items()}
    component = Component(
        name="text_encoder",
        function=encode,
        inputs={"tokens": Port((1, tokens), "the ids that `speech phonemize --ids` prints, then zeros", "int32")},
        outputs=dict.fromkeys(shapes, about),
        usage="Call once for each sentence.",
    )
    return component, text | {"token_count": Port((1,), "how many of the tokens are real", "int32")}


def _text(text_keys: mx.array, text_values: mx.array, token_count: mx.array) -> tuple[Memory, mx.array]:
    """The memory for both branches, and the mask of its padding."""
    blank = mx.zeros((1, *text_keys.shape[1:]))
    memory = [
        (mx.concatenate([text_keys[i : i + 1], blank]), mx.concatenate([text_values[i : i + 1], blank]))
        for i in range(len(text_keys))
    ]
    return memory, mx.where(mx.arange(text_keys.shape[2]) < token_count, 0.0, -mx.inf)


def _width(table: Embedding) -> int:
    return table(mx.array([0])).shape[1]


def _cache_shape(layer: Layer, width: int, positions: int) -> tuple[int, ...]:
    cache = _Appended()
    layer.attend(mx.zeros((_BRANCHES, positions, width)), None, cache)
    return cache.new[0].shape


def _cache_names(layers: int, prefix: str = "") -> list[tuple[str, str]]:
    return [(f"{prefix}keys_{i}", f"{prefix}values_{i}") for i in range(layers)]


def _named(caches: Sequence[_Appended | _Written], prefix: str) -> dict[str, mx.array]:
    pairs = zip(_cache_names(len(caches), prefix), caches, strict=True)
    return {name: array for names, cache in pairs for name, array in zip(names, cache.new, strict=True)}


def _new_rows(model: MagpieModel) -> dict[str, str]:
    names = _cache_names(len(model.decoder.layers))
    return {f"new_{name}": f"to write into `{name}`, along axis 2" for pair in names for name in pair}


def _prefill(model: MagpieModel, text: dict[str, Port]) -> Component:
    def prefill(speaker: mx.array, **given: mx.array) -> dict[str, mx.array]:
        memory, text_mask = _text(**given)
        caches = [_Appended() for _ in memory]
        model.prefill(speaker, memory, caches, text_mask)
        return _named(caches, "new_")

    return Component(
        name="decoder_prefill",
        package="decoder",
        function=prefill,
        inputs={"speaker": Port((1,), "the voice's place in `speakers`", "int32"), **text},
        outputs=_new_rows(model),
        usage="Call once for each sentence. Make `decoder_step`'s caches of zeros, and write these at their start.",
    )


def _step(magpie: Magpie, model: MagpieModel, text: dict[str, Port]) -> Component:
    facts, names = magpie.facts, _cache_names(len(model.decoder.layers))
    positions = facts.context + math.ceil(magpie.defaults["max_frames"] / facts.stack)
    cache = Port(
        _cache_shape(model.decoder.layers[0], _width(model.decoder.positions), positions), "self-attention's cache"
    )

    def step(codes: mx.array, position: mx.array, prior: mx.array, **given: mx.array) -> dict[str, mx.array]:
        caches = [_Appended(*map(given.pop, pair)) for pair in names]
        memory, text_mask = _text(**given)
        row = mx.arange(positions + 1)
        result = model.step(codes, position, memory, prior, caches, text_mask, (row < position) | (row == positions))
        return result._asdict() | _named(caches, "new_")

    return Component(
        name="decoder_step",
        package="decoder",
        function=step,
        inputs={
            "codes": Port((model.slots,), "the last step's codes; at first, all `start_code`", "int32"),
            "position": Port((1,), "`context` at first, then one more at each step", "int32"),
            "prior": Port(text["text_keys"].shape[2:3], "the logarithm of each token's weight; zeros for none"),
            **text,
            **{name: cache for pair in names for name in pair},
        },
        outputs={
            "hidden": "for `local_transformer`",
            "logits": "(branches, slots, vocabulary): every code of the step at once",
            "alignment": "the attention on each token, from which the next prior is made",
            **_new_rows(model),
        },
        usage="Call once for each `stack` frames, then write the new keys and values into the caches at `position`. "
        f"{_GUIDED} Choose only codes below `start_code`, or `stop_code`. A frame in which the likeliest of these "
        "logits, or with `stop_on_sample` a chosen code, is `stop_code` ends the sentence and is not decoded.",
        facts={"generation": asdict(facts), "defaults": magpie.defaults},
    )


def _local(model: MagpieModel) -> Component:
    local, names = model.local, _cache_names(len(model.local.layers), "state_")
    cache = Port(_cache_shape(local.layers[0], _width(local.positions), model.slots))

    def local_step(slot: mx.array, hidden: mx.array, previous: mx.array, **state: mx.array) -> dict[str, mx.array]:
        caches = [_Written(state[keys], state[values], slot) for keys, values in names]
        embedded = model.decoder.embedding(previous + mx.maximum(slot - 1, 0) * model.vocabulary)
        x = local(mx.where(slot > 0, embedded, hidden), slot, caches, mx.arange(model.slots) <= slot)
        # Every head runs, since CoreML needs a product's weights to be constant.
        logits = mx.stack([head(x) for head in local.heads])[slot][0]
        return {"logits": logits} | _named(caches, f"{NEXT}state_")

    return Component(
        name="local_transformer",
        function=local_step,
        inputs={
            "slot": Port((1,), "which of the step's codes this is, from 0", "int32"),
            "hidden": Port((_BRANCHES, _width(model.decoder.positions)), "from `decoder_step`"),
            "previous": Port((1,), "the code chosen for the slot before; 0 for the first", "int32"),
        },
        outputs={"logits": "(branches, vocabulary)"},
        state={name: cache for pair in names for name in pair},
        usage="After each decoder step, start with every state at zero and call once for each slot, choosing its code "
        f"before the next call. Slots run through the codebooks of one frame, then of the next. {_GUIDED}",
    )
