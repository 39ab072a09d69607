"""The entry point: every failure becomes one line on stderr and an exit status."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from mlx_engines import SpeechError
from mlx_engines.cli import (
    batch,
    bench,
    chapters,
    convert_voice,
    edit,
    export,
    finetune,
    models,
    normalize,
    serve,
    speak,
    transcribe,
    verify,
    voices,
)
from mlx_engines.cli.progress import ERASE
from mlx_engines.cli.streams import replace_closed_streams


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mlx-engines")
def speech() -> None:
    """Open text-to-speech models, on MLX."""


for command in (
    speak.speak,
    batch.batch,
    chapters.chapters,
    speak.phonemize,
    normalize.normalize,
    edit.edit,
    convert_voice.convert_voice,
    models.convert,
    export.export_coreml,
    models.engines,
    models.models,
    voices.voices,
    finetune.finetune,
    serve.serve,
    transcribe.transcribe,
    verify.verify,
    bench.bench,
):
    speech.add_command(command)


def run(arguments: Sequence[str] | None = None) -> int:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            with speech.make_context("speech", list(sys.argv[1:] if arguments is None else arguments)) as context:
                speech.invoke(context)
            sys.stdout.flush()
        except click.exceptions.Exit as finished:
            return finished.exit_code
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            return error.exit_code
        except click.UsageError as error:
            _say("error", f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'speech'} --help`.")
            return error.exit_code
        except (click.Abort, KeyboardInterrupt):
            return 128 + signal.SIGINT
        except BrokenPipeError:
            return 128 + signal.SIGPIPE
        except (SpeechError, OSError) as error:
            _say("error", error)
            return 1
    return 0


def main() -> None:
    replace_closed_streams()
    # The hub's client logs each retry; our own line says how it ended.
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    signal.signal(signal.SIGTERM, _terminate)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # phonemes fit no other encoding
    status = run()
    if status:
        # Output that could not be written must not fail a second time as Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)


def _terminate(number: int, _frame: object) -> NoReturn:
    sys.exit(128 + number)  # unwinds, so that no partial file is left


def _say(kind: str, message: object) -> None:
    click.echo(f"{ERASE if sys.stderr.isatty() else ''}speech: {kind}: {' '.join(str(message).splitlines())}", err=True)
