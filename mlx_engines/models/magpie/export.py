"""What Magpie exports to CoreML: its stages at fixed sizes, with both guidance branches in each batch."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import mlx.core as mx

from mlx_engines.models.magpie.model import Magpie, with_blank
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.export.declare import NEXT, Component, Port
from mlx_engines.nn.export.streaming import audio_decoder

_TOKENS = 512  # a segment's, with room for the languages that are read byte by byte
_CODEC_FRAMES = 8
_BRANCHES = 2
_GUIDED = "Logits come for two branches; use `cfg_scale * first + (1 - cfg_scale) * second`."


class _Appended:
    """A cache whose new keys and values follow those that it was given. The caller keeps them."""

    def __init__(self, *past: mx.array) -> None:
        self._past = past

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]:
        self.new = keys, values
        if not self._past:
            return self.new
        return mx.concatenate([self._past[0], keys], axis=2), mx.concatenate([self._past[1], values], axis=2)


class _Written:
    """A cache of fixed size, written at one position."""

    def __init__(self, keys: mx.array, values: mx.array, position: mx.array) -> None:
        self.new, self._position = (keys, values), position

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]:
        self.new = (
            mx.slice_update(self.new[0], keys, self._position, (2,)),
            mx.slice_update(self.new[1], values, self._position, (2,)),
        )
        return self.new


def components(model: Magpie) -> list[Component]:
    facts = model.config.generation
    codes = Port((1, _CODEC_FRAMES, facts.codebooks), "each frame's codes, all below `start_code`", "int32")
    encoder, text = _encoder(model, min(_TOKENS, facts.max_tokens))
    return [
        encoder,
        _prefill(model, text),
        _step(model, text),
        _local(model),
        audio_decoder("codec", lambda carry, codes: model.decode(codes, carry), {"codes": codes}),
    ]


def _encoder(model: Magpie, tokens: int) -> tuple[Component, dict[str, Port]]:
    """With the inputs through which the decoder reads the text."""

    def encode(tokens: mx.array) -> dict[str, mx.array]:
        keys, values = zip(*model.encode(tokens), strict=True)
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


def _with_text(
    caches: Sequence[_Appended],
    position: int | mx.array,
    text_keys: mx.array,
    text_values: mx.array,
    token_count: mx.array,
) -> DecoderCache:
    """Adds the text for both branches, and the mask of its padding."""
    memory = [
        (with_blank(text_keys[i : i + 1], _BRANCHES), with_blank(text_values[i : i + 1], _BRANCHES))
        for i in range(len(text_keys))
    ]
    mask = mx.where(mx.arange(text_keys.shape[2]) < token_count, 0.0, -mx.inf)
    return DecoderCache(caches, position, memory=memory, memory_mask=mask)


def _cache_shape(transformer: Decoder, positions: int) -> tuple[int, ...]:
    attention = transformer.blocks[0].attention
    return _BRANCHES, attention.heads, positions, attention.o_proj.input_dims // attention.heads


def _cache_names(layers: int, prefix: str = "") -> list[tuple[str, str]]:
    return [(f"{prefix}keys_{i}", f"{prefix}values_{i}") for i in range(layers)]


def _named(caches: Sequence[_Appended | _Written], prefix: str) -> dict[str, mx.array]:
    pairs = zip(_cache_names(len(caches), prefix), caches, strict=True)
    return {name: array for names, cache in pairs for name, array in zip(names, cache.new, strict=True)}


def _new_rows(model: Magpie) -> dict[str, str]:
    names = _cache_names(len(model.decoder.transformer.blocks))
    return {f"new_{name}": f"to write into `{name}`, along axis 2" for pair in names for name in pair}


def _prefill(model: Magpie, text: dict[str, Port]) -> Component:
    def prefill(speaker: mx.array, **given: mx.array) -> dict[str, mx.array]:
        caches = [_Appended() for _ in model.decoder.transformer.blocks]
        model.write_context(speaker, _BRANCHES, _with_text(caches, 0, **given))
        return _named(caches, "new_")

    return Component(
        name="decoder_prefill",
        package="decoder",
        function=prefill,
        inputs={"speaker": Port((1,), "the voice's place in `speakers`", "int32"), **text},
        outputs=_new_rows(model),
        usage="Call once for each sentence. Make `decoder_step`'s caches of zeros, and write these at their start.",
    )


def _step(model: Magpie, text: dict[str, Port]) -> Component:
    facts, names = model.config.generation, _cache_names(len(model.decoder.transformer.blocks))
    positions = facts.context + math.ceil(model.config.defaults.max_frames / facts.stack)
    cache = Port(_cache_shape(model.decoder.transformer, positions), "self-attention's cache")

    def step(codes: mx.array, position: mx.array, prior: mx.array, **given: mx.array) -> dict[str, mx.array]:
        caches = [_Appended(*map(given.pop, pair)) for pair in names]
        row = mx.arange(positions + 1)
        both = mx.broadcast_to(codes, (_BRANCHES, model.slots))
        result = model.step(
            both, prior[None], _with_text(caches, position, **given), (row < position) | (row == positions)
        )
        return result._asdict() | {"alignment": result.alignment[0]} | _named(caches, "new_")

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
        facts={"generation": asdict(facts), "defaults": asdict(model.config.defaults)},
    )


def _local(model: Magpie) -> Component:
    local, names = model.local, _cache_names(len(model.local.transformer.blocks), "state_")
    cache = Port(_cache_shape(local.transformer, model.slots))

    def local_step(slot: mx.array, hidden: mx.array, previous: mx.array, **state: mx.array) -> dict[str, mx.array]:
        caches = [_Written(state[keys], state[values], slot) for keys, values in names]
        embedded = model.decoder.embedding(previous + mx.maximum(slot - 1, 0) * model.vocabulary)
        x = local(mx.where(slot > 0, embedded, hidden), DecoderCache(caches, slot), mx.arange(model.slots) <= slot)
        # Every head runs, since CoreML needs a product's weights to be constant.
        logits = mx.stack([head(x) for head in local.heads])[slot][0]
        return {"logits": logits} | _named(caches, f"{NEXT}state_")

    return Component(
        name="local_transformer",
        function=local_step,
        inputs={
            "slot": Port((1,), "which of the step's codes this is, from 0", "int32"),
            "hidden": Port((_BRANCHES, model.decoder.embedding.dims), "from `decoder_step`"),
            "previous": Port((1,), "the code chosen for the slot before; 0 for the first", "int32"),
        },
        outputs={"logits": "(branches, vocabulary)"},
        state={name: cache for pair in names for name in pair},
        usage="After each decoder step, start with every state at zero and call once for each slot, choosing its code "
        f"before the next call. Slots run through the codebooks of one frame, then of the next. {_GUIDED}",
    )
