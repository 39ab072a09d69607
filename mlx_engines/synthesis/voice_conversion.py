"""Saying a recording's words in another voice. What cannot be done is refused before any of the work."""

from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.pauses import cut_at_pauses
from mlx_engines.contract.converting import ConversionJob
from mlx_engines.contract.events import Event
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.synthesis.recording import collect, read_recording
from mlx_engines.synthesis.request import resolve
from mlx_engines.synthesis.speech_options import Clip
from mlx_engines.synthesis.voices.conditioning import Conditioner

if TYPE_CHECKING:
    from mlx_engines.synthesis.speaker import Speaker

_MAX_SECONDS = 3600  # the recording and its result are both held in memory
_APPLICABLE = ("voice", "voice_sample", "voice_text", "speed", "steps", "seed", "sample_rate", "cancel")


def convert_voice(
    spec: EngineSpec, speaker: "Speaker", conditioner: Conditioner, recording: Clip, options: Mapping[str, Any]
) -> Audio:
    longest = spec.max_conversion_seconds
    if longest is None:
        able = ", ".join(other.name for other in registry.SPECS.values() if other.max_conversion_seconds)
        raise InputError(f"{spec.name} cannot convert a voice; engines that can: {able}")
    for name, value in options.items():
        if value is not None and name not in _APPLICABLE:
            raise InputError(f"{name!r:.60} does not apply to voice conversion, which takes {', '.join(_APPLICABLE)}")
    in_blocks = {"first_chunk": spec.info.block, "chunk": spec.info.block}
    request, voice, state = resolve(spec, speaker.bundle, {**options, **in_blocks})
    spec.check(speaker.bundle, request, voice)
    audio = read_recording(recording, _MAX_SECONDS)
    voice = conditioner.complete(voice) if voice.references else voice

    def start() -> Generator[Event, None, None]:
        for index, piece in enumerate(cut_at_pauses(audio, longest)):
            yield from speaker.convert(ConversionJob(piece, request, voice, speaker.random_key([index, request.seed])))

    return collect(speaker, start, request, state)
