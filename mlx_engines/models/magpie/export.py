"""What Magpie exports to CoreML: its stages at fixed sizes, with both guidance branches in each batch."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

import mlx.core as mx

from mlx_engines.generation.guidance import guide
from mlx_engines.models.magpie.model import Magpie, with_blank
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.export.declare import NEXT, Component, Port
from mlx_engines.nn.export.sampling import choose_by_cdf
from mlx_engines.nn.export.streaming import audio_decoder

_TOKENS = 512  # a segment's, with room for the languages that are read byte by byte
_CODEC_FRAMES = 8
_BRANCHES = 2
_STATE_BLOCK = 32  # the Neural Engine is reported to refuse a state whose length is not a multiple of this
_CHOOSING = (
    "Logits come for two branches; use `cfg_scale * first + (1 - cfg_scale) * second`. Choose only codes below "
    "`start_code`, or `stop_code`. A frame in which the likeliest of these logits, or with `stop_on_sample` a chosen "
    "code, is `stop_code` ends the sentence and is not decoded."
)


class _Appended:
    """A cache whose new keys and values follow those that it was given. The caller keeps them."""

    def __init__(self, *past: mx.array) -> None:
        self._past = past

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]:
        self.new = keys, values
        if not self._past:
            return self.new
        return mx.concatenate([self._past[0], keys], axis=2), mx.concatenate([self._past[1], values], axis=2)


class _Growing:
    """A cache that lasts for one call."""

    def __init__(self) -> None:
        self._held: tuple[mx.array, ...] = ()

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]:
        self._held = held = _Appended(*self._held).update_and_fetch(keys, values)
        return held


class _Written:
    """A cache of fixed size, written where `here`, (positions, 1), is one and not zero.

    Not by `slice_update`: coremltools marks its own test of that operation on a state as failing.
    """

    def __init__(self, keys: mx.array, values: mx.array, here: mx.array) -> None:
        self.new = keys, values
        self._here = here

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]:
        here, elsewhere = self._here, 1 - self._here
        self.new = self.new[0] * elsewhere + keys * here, self.new[1] * elsewhere + values * here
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
    caches: Sequence[_Appended | _Written],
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
    """The caches and the text are CoreML's state. In float32, which a state cannot hold, they are inputs."""
    facts, names = model.config.generation, _cache_names(len(model.decoder.transformer.blocks))
    positions = facts.context + math.ceil(model.config.defaults.max_frames / facts.stack)
    room = math.ceil(positions / _STATE_BLOCK) * _STATE_BLOCK

    def cache_ports(length: int) -> dict[str, Port]:
        port = Port(_cache_shape(model.decoder.transformer, length), "self-attention's cache")
        return {name: port for pair in names for name in pair}

    def step(codes: mx.array, prior: mx.array, cache: DecoderCache, mask: mx.array) -> dict[str, mx.array]:
        result = model.step(mx.broadcast_to(codes, (_BRANCHES, model.slots)), prior[None], cache, mask)
        return result._asdict() | {"alignment": result.alignment[0]}

    def stateful(codes: mx.array, position: mx.array, prior: mx.array, **given: mx.array) -> dict[str, mx.array]:
        row = mx.arange(room)
        here = mx.equal(row, position).astype(mx.float32)[:, None]
        caches = [_Written(given.pop(keys), given.pop(values), here) for keys, values in names]
        return step(codes, prior, _with_text(caches, position, **given), row <= position) | _named(caches, NEXT)

    def stateless(codes: mx.array, position: mx.array, prior: mx.array, **given: mx.array) -> dict[str, mx.array]:
        row = mx.arange(positions + 1)
        caches = [_Appended(*map(given.pop, pair)) for pair in names]
        mask = (row < position) | (row == positions)
        return step(codes, prior, _with_text(caches, position, **given), mask) | _named(caches, "new_")

    inputs = {
        "codes": Port((model.slots,), "the last step's codes; at first, all `start_code`", "int32"),
        "position": Port((1,), "`context` at first, then one more at each step", "int32"),
        "prior": Port(text["text_keys"].shape[2:3], "the logarithm of each token's weight; zeros for none"),
    }
    outputs = {
        "hidden": "for `local_transformer`",
        "logits": "(branches, slots, vocabulary): every code of the step at once",
        "alignment": "the attention on each token, from which the next prior is made",
    }
    in_float32 = Component(
        name="decoder_step",
        package="decoder",
        function=stateless,
        inputs=inputs | text | cache_ports(positions),
        outputs=outputs | _new_rows(model),
        usage="Call once for each `stack` frames, then write the new keys and values into the caches at `position`. "
        + _CHOOSING,
        facts={"generation": asdict(facts), "defaults": asdict(model.config.defaults)},
    )
    return replace(
        in_float32,
        function=stateful,
        inputs=inputs | {"token_count": text["token_count"]},
        mlstate={name: text[name] for name in ("text_keys", "text_values")} | cache_ports(room),
        outputs=outputs,
        usage="Make an MLState for each sentence, and write into it what `text_encoder` and `decoder_prefill` gave. "
        f"Call with it once for each `stack` frames. {_CHOOSING}",
        in_float32=in_float32,
        format_version=2,
    )


def _local(model: Magpie) -> Component:
    """Each code is conditioned on those before it, so one call for them all has to sample too."""

    def sample(
        hidden: mx.array,
        guidance: mx.array,
        temperature: mx.array,
        top_k: mx.array,
        allowed: mx.array,
        uniform: mx.array,
    ) -> dict[str, mx.array]:
        cache = DecoderCache([_Growing() for _ in model.local.transformer.blocks])
        codes: list[mx.array] = []
        logits = []
        for slot in range(model.slots):
            previous = mx.broadcast_to(codes[-1], (_BRANCHES,)) if codes else None
            logits.append(model.local_step(slot, hidden, previous, cache))
            guided = mx.where(allowed[slot] > 0, guide(logits[-1][0], logits[-1][1], guidance), -mx.inf)
            codes.append(choose_by_cdf(guided, temperature, top_k, uniform[slot : slot + 1]))
        return {"codes": mx.concatenate(codes), "logits": mx.stack(logits, axis=1)}

    return Component(
        name="local_transformer",
        function=sample,
        inputs={
            "hidden": Port((_BRANCHES, model.decoder.embedding.dims), "from `decoder_step`"),
            "guidance": Port((1,), "`cfg_scale - 1`", wide=True),
            "temperature": Port((1,), "0 is greedy", wide=True),
            "top_k": Port((1,), "sample from this many codes; 0 is all", "int32"),
            "allowed": Port((model.slots, model.vocabulary), "1 for each code that a slot may take, else 0", "int32"),
            "uniform": Port((model.slots,), "for each slot, a random number in [0, 1)", wide=True),
        },
        outputs={
            "codes": "the step's codes: the codebooks of one frame, then of the next",
            "logits": "(branches, slots, vocabulary): those that the codes were chosen from, before guidance",
        },
        usage="Call once after each decoder step. It chooses each code in turn, conditioned on those before it.",
        format_version=2,
    )
