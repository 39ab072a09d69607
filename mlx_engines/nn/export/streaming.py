"""A decoder that streams with a `Carry`, as a function of fixed shapes.

Once a stream is under way, every chunk has the same shapes, and each layer lags the input by a fixed amount. That
steady step is what is exported, with zeros as its first state. A decoder that looks ahead pads every layer's input
with zeros at both ends of an utterance, so there each layer's input is masked to the frames that really exist.

The decoder must keep all that changes in `carry.held`. Attention over a window learns which of its keys exist by
passing ones through `carry.window`, and counts its positions from the window's start.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping

import mlx.core as mx

from mlx_engines.converters.conversion import Tier
from mlx_engines.nn.export.declare import NEXT, Component, Port
from mlx_engines.nn.streaming import Carry

_MAX_WARM_UP = 256  # chunks
_REAL = "state_real_frames"
_CAUSAL = (
    "Start with every state at zero. Cut the `streamed` inputs along axis 1 into chunks of their shapes, padding the "
    "last with zeros, and pass each call's state outputs to the next. Join the `audio` outputs and keep `hop` samples "
    "for each real frame."
)
_LOOKING_AHEAD = (
    "Start with every state at zero. Cut the `streamed` inputs along axis 1 into chunks of their shapes, padding the "
    "last with zeros, and pass each call's state outputs to the next. `count` is `frames` in every chunk but the last. "
    "Join the `audio` outputs, drop the first `delay` samples and keep `hop` samples for each real frame; until there "
    "are that many, go on calling with a `count` of 0."
)


def audio_decoder(
    name: str,
    decode: Callable[..., mx.array],
    streamed: Mapping[str, Port],
    fixed: Mapping[str, Port] | None = None,
) -> Component:
    """`decode(carry, **inputs)` gives (1, samples). `streamed` inputs have time on axis 1, the first in frames."""
    inputs = {**streamed, **(fixed or {})}
    frames = next(iter(streamed.values())).shape[1]
    steady, hop, delay = _warm_up(decode, inputs, frames)
    names = {key: "state_" + re.sub(r"\W", "_", key) for key in sorted(steady.held)}
    state = {names[key]: _port_of(steady.held[key]) for key in names}
    past = max([1, *(-(-lag * frames // steady.step[key]) for key, lag in steady.lags.items())])
    if delay:
        inputs["count"] = Port((1,), "how many of this chunk's frames are real", "int32")
        state[_REAL] = Port((1, past, 1))

    def step(**given: mx.array) -> dict[str, mx.array]:
        carry = _Steady(steady.lags, frames)
        carry.held = {key: given.pop(names[key]) for key in names}
        outputs = {}
        if delay:
            now = (mx.arange(frames) < given.pop("count")).astype(mx.float32)
            carry.real = mx.concatenate([given.pop(_REAL), now[None, :, None]], axis=1)
            outputs[NEXT + _REAL] = carry.real[:, frames:]
        outputs["audio"] = decode(carry, **given)
        return outputs | {NEXT + names[key]: carry.held[key] for key in names}

    return Component(
        name=name,
        function=step,
        inputs=inputs,
        outputs={"audio": "mono samples"},
        state=state,
        usage=_LOOKING_AHEAD if delay else _CAUSAL,
        facts={"streamed": list(streamed), "frames": frames, "hop": hop, "delay": delay},
        tier=Tier.WAVEFORM,
        half=False,
    )


def _port_of(array: mx.array) -> Port:
    return Port(array.shape, dtype="int32" if mx.issubdtype(array.dtype, mx.integer) else "float32")


class _Counting(Carry):
    """Notes how many positions reach each layer."""

    by_layer = True

    def __init__(self, *, final: bool = False) -> None:
        super().__init__(final=final)
        self.step: dict[str, int] = {}
        self.seen: Counter[str] = Counter()
        self.lags: dict[str, int] = {}

    def window(self, name: str, x: mx.array, left: int, right: int) -> mx.array:
        if left + right:
            self.step[name] = x.shape[1]
            self.seen[name] += x.shape[1]
        return super().window(name, x, left, right)


def _warm_up(decode: Callable[..., mx.array], inputs: Mapping[str, Port], frames: int) -> tuple[_Counting, int, int]:
    """The steady carry, the samples in a frame, and those that the output lags. Only shapes are computed."""
    zeros = {name: mx.zeros(port.shape, getattr(mx, port.dtype)) for name, port in inputs.items()}
    whole, carry = _Counting(final=True), _Counting()
    samples = decode(whole, **zeros).shape[1]
    produced = 0
    for calls in range(1, _MAX_WARM_UP):
        before = {key: value.shape for key, value in carry.held.items()}
        fresh = decode(carry, **zeros).shape[1]
        produced += fresh
        if fresh == samples and before == {key: value.shape for key, value in carry.held.items()}:
            carry.lags = {key: calls * step - carry.seen[key] for key, step in carry.step.items()}
            delay = calls * samples - produced
            regular = carry.step == whole.step and not any(step % frames for step in carry.step.values())
            if samples % frames == 0 and (regular or not delay):
                return carry, samples // frames, delay
            break
    raise ValueError("the decoder's layers do not settle at a whole number of positions for each frame")


class _Steady(Carry):
    by_layer = True

    def __init__(self, lags: Mapping[str, int], frames: int) -> None:
        super().__init__()
        self.real: mx.array | None = None  # (1, earlier frames + these, 1): one for each frame of the utterance
        self._lags, self._frames = lags, frames

    def window(self, name: str, x: mx.array, left: int, right: int) -> mx.array:
        if self.real is not None and left + right:
            real = mx.repeat(self.real, x.shape[1] // self._frames, axis=1)
            end = real.shape[1] - self._lags[name]
            x = x * real[:, end - x.shape[1] : end]
        return super().window(name, x, left, right)

    def skip(self, name: str, x: mx.array, count: int) -> mx.array:
        return x

    def _hold(self, name: str, x: mx.array, count: int) -> None:
        self.held[name] = x[:, -count:]  # a package's outputs are copies already
