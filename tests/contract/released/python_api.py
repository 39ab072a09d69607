"""Describes the Python API by using it. A returned object is named by the call that gave it, since its class's name
and module are private."""

import dataclasses
import inspect
import numbers
import warnings
from pathlib import Path

import numpy as np

import mlx_engines
from tests.contract.released import stored
from tests.models.piper import twin

_WHISPER = "whisper-tiny"
_MADE_BY_LOADERS = ("TTS", "Recognizer")  # their constructors take private objects
_PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__next__", "__aiter__", "__anext__")
_PLAIN = (bool, str, bytes, tuple, list, dict, type, Path, np.ndarray)


def describe(scratch):
    """Needs an empty voice library, and leaves it so."""
    surface = {"names": {}, "signatures": {}, "exceptions": {}, "attributes": {}, "engines": {}, "engine options": {}}
    for name in mlx_engines.__all__:
        _describe_name(surface, name, getattr(mlx_engines, name))
    with warnings.catch_warnings(action="ignore", category=mlx_engines.SpeechWarning):  # a twin speaks noise
        results = _results(scratch)
    for path, value in results.items():
        _describe_value(surface, path, value)
    for engine in mlx_engines.engines():
        surface["engines"][engine.name] = {"clones": engine.clones}
        for option in engine.options:
            surface["engine options"][f"{engine.name} {option.name}"] = describe_option(option)
    return surface


def describe_option(option):
    if option.kind is str:
        limits = {"choices": list(option.choices)} if option.choices else {"high": option.high}
    else:
        limits = {} if option.kind is bool else {"low": option.low, "high": option.high}
    return {"type": option.kind.__name__, **limits}


def describe_signature(function):
    return [
        {"name": parameter.name, "kind": parameter.kind.name.lower()}
        | ({} if parameter.default is parameter.empty else {"default": _default(parameter.default)})
        for parameter in inspect.signature(function).parameters.values()
    ]


def _default(value):
    return "a function" if inspect.isfunction(value) else repr(value)


def _describe_name(surface, name, value):
    surface["names"][name] = {"type": "class" if inspect.isclass(value) else "function"}
    if inspect.isclass(value) and issubclass(value, BaseException):
        surface["exceptions"][name] = {"bases": [base.__name__ for base in value.__mro__[1:-1]]}
    elif name not in _MADE_BY_LOADERS:
        surface["signatures"][name] = describe_signature(value)


def _results(scratch):
    """Each is non-empty, so that what it holds is described too."""
    tts = mlx_engines.load(stored.BUNDLE)
    recognizer = mlx_engines.load_recognizer(_WHISPER)
    progress = []
    results = {
        "load()": tts,
        "load().synthesize()": tts.synthesize("Hi."),
        "load().stream()": tts.stream("Hi."),
        "load().astream()": tts.astream("Hi."),
        "next(load().stream())": next(tts.stream("Hi.")),
        "load_recognizer()": recognizer,
        "load_recognizer().transcribe()": recognizer.transcribe(stored.CLIP, language="en"),
        "next(load_recognizer().stream())": next(recognizer.stream(stored.CLIP, language="en")),
        "transcribe()": mlx_engines.transcribe(stored.CLIP, model=_WHISPER, language="en"),
        "AudioWriter()": mlx_engines.AudioWriter(scratch / "unwritten.wav"),
        "read_audio()": mlx_engines.read_audio(stored.CLIP),
        "engines()": mlx_engines.engines(),
        "phonemize()": mlx_engines.phonemize("Hi.", stored.BUNDLE),
        "narrate()": mlx_engines.narrate(
            tts, "The ferry leaves.", scratch / "out.wav", check=_WHISPER, progress=progress.append, seed=1
        ),
        "narrate(progress=)": progress[0],
        "bench()": mlx_engines.bench(stored.BUNDLE, text="Hi.", rounds=1),
        "verify()": mlx_engines.verify(stored.BUNDLE, whisper=_WHISPER),
        "export_coreml()": mlx_engines.export_coreml(stored.BUNDLE, output=scratch / "export"),
        "convert()": mlx_engines.convert("piper", twin.write(scratch, "x_low"), output=scratch / "bundle"),
        "fetch_model()": mlx_engines.fetch_model(_WHISPER),
        "list_models()": mlx_engines.list_models(),
        "add_voice()": mlx_engines.add_voice("described", stored.CLIP, text=stored.VOICE_TEXT),
        "list_voices()": mlx_engines.list_voices(),
    }
    mlx_engines.remove_voice("described")
    return results


def _describe_value(surface, path, value, *, is_field=False):
    if inspect.ismethod(value):
        surface["signatures"][path] = describe_signature(value)
        return
    entry = surface["attributes"][path] = {"field": True} if is_field else {}
    if value is None:  # on another machine it may be something
        return
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        entry["type"] = "number"
    elif plain := next((kind for kind in _PLAIN if isinstance(value, kind)), None):
        entry["type"] = plain.__name__
        if plain in (tuple, list) and value:
            _describe_value(surface, f"{path}[0]", value[0])
    elif inspect.isgenerator(value) or inspect.isasyncgen(value) or hasattr(value, "__next__"):
        entry["protocols"] = [name for name in (*_PROTOCOLS, "close", "aclose") if hasattr(value, name)]
    else:
        _describe_object(surface, path, value)


def _describe_object(surface, path, value):
    entry = surface["attributes"][path]
    public = (name for name in mlx_engines.__all__ if inspect.isclass(getattr(mlx_engines, name)))
    entry["bases"] = [name for name in public if isinstance(value, getattr(mlx_engines, name))]
    entry["protocols"] = [name for name in _PROTOCOLS if hasattr(value, name)]
    if not type(value).__module__.startswith("mlx_engines."):
        return
    fields = {field.name for field in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else ()
    for name in dir(value):
        if not name.startswith("_"):
            _describe_value(surface, f"{path}.{name}", getattr(value, name), is_field=name in fields)
