"""From a call's keywords to a request, a voice and an utterance's state. What an engine cannot honour is refused."""

import os
import secrets
import threading
from collections.abc import Mapping
from operator import itemgetter
from types import MappingProxyType
from typing import Any

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles import catalog, voices
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.manifest import Manifest
from mlx_engines.contract.job import Request, UtteranceState, Voice
from mlx_engines.contract.spec import EngineInfo, EngineSpec
from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.options import Option, Speed, match_language, some_languages, suggest
from mlx_engines.synthesis.blend import parse_blend

_EVERY_ENGINE = (
    Option("seed", int, "makes the audio repeatable on one device", 0, 2**64 - 1),
    Option("normalize", bool, "read Markdown, numbers and abbreviations as a person would"),
    Option("prephonemized", bool, "the text is the model's own phonemes"),
    Option("direction", bool, "follow [pause:2s], [voice:NAME] and SSML in the text"),
    Option("code_blocks", str, "what to do with fenced code", choices=("read", "skip", "announce")),
    Option("pause", float, "seconds of silence between sentences", 0, 10),
    Option("join_sentences", bool, "speak a paragraph's short sentences as one segment, after the text's first"),
    Option("timings", bool, "give the audio its words, with their times"),
    Option("sample_rate", int, "resample the audio to this rate", 8000, 192000),
    Option("first_chunk", int, "frames in a segment's first chunk", 1, 4096),
    Option("chunk", int, "frames in each later chunk", 1, 4096),
    Option("batch_size", int, "the most segments to generate at once", 1, 64),
)
# Known by name even when no engine has them, so that the refusal says why.
CLONING = ("voice_sample", "voice_text")
_SOME_ENGINES = ("temperature", "top_k", "instruct", *CLONING)


def resolve(spec: EngineSpec, bundle: Bundle, arguments: Mapping[str, Any]) -> tuple[Request, Voice, UtteranceState]:
    engine, manifest = spec.info, bundle.manifest
    given = {name: value for name, value in arguments.items() if value is not None}
    voice, locale, lexicon = (given.pop(name, None) for name in ("voice", "language", "lexicon"))
    samples, texts = (given.pop(name, None) if spec.cloning else None for name in CLONING)
    cancel = given.pop("cancel", None) or threading.Event()
    transcriber = given.pop("transcriber", None)
    common = {option.name: option.parse(given.pop(option.name)) for option in _EVERY_ENGINE if option.name in given}
    own = {option.name: _parsed(option, given.pop(option.name)) for option in engine.options if option.name in given}
    if given:
        raise _refusal(engine, next(iter(given)))
    stretch = _split_speed(own, engine, manifest.variant)
    if lexicon is not None:
        from mlx_engines.g2p.text.lexicon import Lexicon

        if common.get("prephonemized"):
            raise InputError("a lexicon cannot apply to prephonemized text; leave one of them out")
        lexicon = lexicon if isinstance(lexicon, Lexicon) else Lexicon.load(lexicon)
    built_in = _match_voice(voice, manifest)
    blend = parse_blend(str(voice), manifest) if spec.blends and not built_in else ()
    if blend:
        built_in = manifest.voices[max(blend, key=itemgetter(1))[0]]
    usual = (built_in and spec.voice_language(built_in)) or manifest.languages[0]
    names_language = locale is not None
    locale = usual if locale is None else str(locale).replace("_", "-")
    language = match_language(locale, [usual, *manifest.languages])
    if language is None:
        raise InputError(
            f"{manifest.variant} does not speak {locale!r:.40}, only {some_languages(manifest.languages)}; "
            "`speech models` lists other models"
        )
    defaults: dict[str, Any] = {
        "seed": new_seed(),
        "normalize": True,
        "prephonemized": False,
        "pause": 0.2,
        "first_chunk": engine.first_chunk,
        "chunk": engine.chunk,
    }
    if samples is None and texts is not None:
        raise InputError("voice_text is the transcript of a voice_sample; give that too")
    if samples is not None and voice is not None:
        raise InputError("give a voice or a voice_sample, not both")
    if voice is None and language != usual:
        built_in = next((own for own in manifest.voices if spec.voice_language(own) == language), built_in)
    saved = None if built_in else _saved_voice(str(voice), spec, bundle)
    request = Request(
        language=language,
        locale=locale if "-" in locale else language,
        names_language=names_language,
        lexicon=lexicon,
        options=MappingProxyType(own),
        stretch=stretch,
        **defaults | common,
    )
    chosen = Voice(
        speaker=manifest.voices.index(built_in or manifest.default_voice), blend=blend, transcriber=transcriber
    )
    if spec.cloning and (saved or samples is not None):
        from mlx_engines.synthesis.voices.choice import with_references  # it brings the audio decoders

        chosen = with_references(chosen, bundle, spec.cloning(bundle), saved, samples, texts)
    return request, chosen, UtteranceState(cancel)


def _split_speed(own: dict[str, Any], engine: EngineInfo, variant: str) -> float:
    """Leaves the model's part among its options, and returns the rest."""
    if "speed" not in own:
        return 1
    option = next(option for option in engine.options if isinstance(option, Speed))
    speed: float = own["speed"]
    own["speed"] = models = option.nearest_own(speed, variant)
    if option.own == (1, 1):
        del own["speed"]
    return speed / models


def _parsed(option: Option, value: Any) -> Any:
    if not option.is_clip:
        return option.parse(value)
    from mlx_engines.synthesis.voices.clips import read_clip  # it brings the audio decoders

    if not isinstance(value, str | os.PathLike | Audio) and not hasattr(value, "read"):
        raise InputError(f"{option.name} must be a path, a binary file or an Audio, not {value!r:.60}")
    audio = read_clip(value, option.name)
    if not option.low <= audio.duration <= option.high:
        raise InputError(f"{option.name} must be {option.accepts}, and it has {audio.duration:.1f} s of sound")
    return audio


def path_options() -> set[str]:
    """The options that name a file."""
    clips = {option.name for engine in registry.engines() for option in engine.options if option.is_clip}
    return {"cast", "lexicon", "voice_sample", *clips}


def new_seed() -> int:
    return secrets.randbits(64)


def _match_voice(wanted: object, manifest: Manifest) -> str | None:
    if wanted is None:
        return manifest.default_voice
    name = str(wanted)
    by_name = {voice.casefold(): voice for voice in manifest.voices}
    if name in manifest.voices:
        return name
    if name.casefold() in by_name:
        return by_name[name.casefold()]
    by_number = {str(number): voice for number, voice in enumerate(manifest.voices)}
    return by_number.get(name)


def _saved_voice(name: str, spec: EngineSpec, bundle: Bundle) -> voices.SavedVoice:
    manifest = bundle.manifest
    if saved := voices.find(name):
        if spec.cloning:
            return saved
        raise _refusal(spec.info, "voice_sample", f"the saved voice {name!r}")
    known = [*manifest.voices, *(voices.names() if spec.cloning else ())]
    choices = spec.voice_hint(bundle) or suggest(name, known)
    way_out = "that names a model, so pass it as the model" if catalog.find(name) else choices
    raise InputError(f"{manifest.variant} has no voice {name!r:.60}; {way_out}")


def _refusal(engine: EngineInfo, name: str, label: str | None = None) -> InputError:
    able = [
        other.name
        for other in registry.SPECS.values()
        if (other.cloning and name in CLONING) or any(option.name == name for option in other.info.options)
    ]
    if able or name in _SOME_ENGINES:
        return InputError(f"{engine.name} cannot honour {label or name}; engines that can: {', '.join(able) or 'none'}")
    known = [option.name for option in (*engine.options, *_EVERY_ENGINE)]
    return InputError(f"unknown option {name!r:.60}; {suggest(name, known)}")
