"""Running every check on one model."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.errors import DependencyError, DownloadError, InputError, SpeechError
from mlx_engines.loading import registry
from mlx_engines.loading.cache import open_voice
from mlx_engines.loading.resolve import PathLike, find_source
from mlx_engines.options import check_device_name, match_language, some_languages
from mlx_engines.tasks.verification import agreement, coreml
from mlx_engines.tasks.verification.listening import Faults, round_trip
from mlx_engines.tasks.verification.report import (
    Check,
    NotRun,
    Report,
    Verdict,
    describe_device,
    describe_machine,
    without_paths,
)
from mlx_engines.tasks.verification.sentences import sentence_for
from mlx_engines.tasks.verification.subject import Listener, Subject

_MOST_LISTED = 200  # languages; with more, those that have no test sentence would bury the report
_Job = Callable[[], Verdict]


def verify(
    engine: PathLike | None = None,
    *,
    model: PathLike | None = None,
    quantize: str | None = None,
    device: str | None = None,
    languages: Sequence[str] = (),
    whisper: PathLike | None = None,
    extended: bool = False,
    accept_license: bool = False,
    progress: Callable[[str], object] = lambda name: None,
    **options: Any,
) -> Report:
    """Check a model on this machine. `options`, such as `voice` or `voice_sample`, are those of `TTS.stream`.

    `languages` limits the round trips, `whisper` names the model that listens, and `extended` adds slow cases.
    `progress` is given each check's name as it starts.
    """
    check_device_name(device)
    if taken := {"seed", "language", "first_chunk", "chunk"} & options.keys():
        raise InputError(f"the checks choose {min(taken)} themselves; leave it out")
    languages = [languages] if isinstance(languages, str) else languages
    if whisper is not None:
        find_source(registry.find("whisper"), whisper)
    kind, device_name = describe_device(device)
    spec, bundle = open_voice(engine, model, quantize, languages[0] if languages else None, accept_license)
    tags = _tags(bundle, languages)
    # The small model hears English well, and spares a download of 1.6 GB.
    whisper = whisper or (
        "whisper-base" if all(match_language("en", [tag]) for tag in tags) else "whisper-large-v3-turbo"
    )
    private = (bundle.path, model, engine, whisper, options.get("voice_sample"))
    checks: list[Check] = []

    def run(name: str, job: _Job, refusal: tuple[type[Exception], ...] = ()) -> bool:
        progress(name)
        try:
            passed, detail = job()
            check = Check(name, "passed" if passed else "failed", detail)
        except refusal:
            raise
        except (NotRun, DependencyError, DownloadError) as error:
            check = Check(name, "not run", str(error))
        except Exception as error:  # whatever goes wrong on this machine is what the report is for
            check = Check(name, "failed", str(error) if isinstance(error, SpeechError) else f"{error!r:.300}")
        checks.append(Check(name, check.status, without_paths(check.detail, *private)))
        return check.status == "passed"

    with tempfile.TemporaryDirectory(prefix="mlx-engines-") as scratch:
        subject = Subject(spec, bundle, kind, match_language("en", tags) or tags[0], options, Path(scratch))
        whole = run("bundle hashes", partial(_hashes, bundle))
        loaded = run("loading", partial(_load, subject) if whole else _blocked, refusal=(InputError,))
        for name, job in _jobs(subject, Listener(whisper, kind), tags, extended):
            run(name, job if loaded else _blocked)
    manifest = bundle.manifest
    about = {
        "model": f"{spec.name}, {manifest.variant}, {manifest.quantize}",
        "source": f"{manifest.source} at {manifest.revision}",
        "voice": subject.voice,
        "listener": Path(whisper).name,
        "device": f"{kind}, {device_name}",
    }
    return Report({name: without_paths(value) for name, value in about.items()} | describe_machine(), tuple(checks))


def _tags(bundle: Bundle, languages: Sequence[str]) -> list[str]:
    offered = bundle.manifest.languages
    matches = {language: match_language(language, offered) for language in languages}
    for language, tag in matches.items():
        if tag is None:
            known = some_languages(offered)
            raise InputError(f"{bundle.manifest.variant} does not speak {language!r:.40}, only {known}")
    if len(offered) > _MOST_LISTED:
        offered = tuple(filter(sentence_for, offered))
    return list(dict.fromkeys(filter(None, matches.values()))) or list(offered)


def _jobs(subject: Subject, listener: Listener, tags: list[str], extended: bool) -> Iterator[tuple[str, _Job]]:
    """Those that load the model in another form come last."""
    yield "seed repeatability", partial(agreement.repeatable, subject)
    yield "streamed against whole", partial(agreement.streamed, subject)
    for tag in tags:
        yield f"round trip, {tag}", partial(round_trip, subject, listener, tag)
    if extended:
        yield from Faults(subject, listener).cases.items()
    yield "packed against expanded", partial(agreement.packed, subject)
    yield "GPU against CPU", partial(agreement.devices, subject)
    yield "CoreML against MLX", partial(coreml.against_mlx, subject, listener)


def _hashes(bundle: Bundle) -> Verdict:
    for name in bundle.manifest.files:
        bundle.file(name)
    return True, f"{len(bundle.manifest.files)} files, {bundle.size / 1e6:.1f} MB"


def _load(subject: Subject) -> Verdict:
    subject.find_voice()
    return True, f"{len(subject.bundle.manifest.tensors)} tensors"


def _blocked() -> Verdict:
    raise NotRun("the model did not load")
