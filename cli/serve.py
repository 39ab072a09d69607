"""`speech serve`."""

import importlib.util
import ipaddress
import re
import socket
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import dtype_flag, license_flag, quantize_flag

_POSITIVE = click.IntRange(min=1)
_ORIGIN = re.compile(r"[a-z][a-z\d+.-]*://[^\s/*?#@]+")


@click.command(context_settings={"show_default": True})
@click.option("--engine", help="The engine of the first model.")
@click.option("--model", "models", multiple=True, help="A model or an engine to serve; the first is the default.")
@quantize_flag
@dtype_flag
@license_flag
@click.option("--whisper", default="whisper-base", help="The model that transcribes, or none.")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 picks a free one.")
@click.option("--api-key", envvar="SPEECH_API_KEY", show_envvar=True, help="Require this bearer token.")
@click.option(
    "--voice", "voices", multiple=True, metavar="NAME=VOICE", help="Give a speaker or a saved voice another name."
)
@click.option("--manage-voices", is_flag=True, help="Let requests add and delete saved voices.")
@click.option("--lexicon", metavar="FILE", help="Pronunciations for every request, as for `speak`.")
@click.option("--ignore-instructions", is_flag=True, help="Speak without instructions that a model cannot honour.")
@click.option("--allow-origin", "origins", multiple=True, metavar="URL", help="A site whose pages may use the server.")
@click.option("--max-chars", type=_POSITIVE, default=4096, help="In one request's text.")
@click.option("--max-active", type=_POSITIVE, default=4, help="Requests worked on at once; they take turns by chunk.")
@click.option("--max-queue", type=click.IntRange(min=0), default=16, help="Requests that may wait besides.")
@click.option(
    "--batch-size",
    type=click.IntRange(1, 64),
    show_default="8 on a GPU, else 1",
    help="Segments generated at once, of requests without a seed.",
)
@click.option("--max-loaded", type=_POSITIVE, default=2, help="Speaking models in memory at once.")
def serve(
    engine: str | None,
    models: tuple[str, ...],
    quantize: str | None,
    dtype: str | None,
    accept_license: bool,
    whisper: str,
    host: str,
    port: int,
    api_key: str | None,
    voices: tuple[str, ...],
    manage_voices: bool,
    lexicon: str | None,
    ignore_instructions: bool,
    origins: tuple[str, ...],
    **limits: Any,
) -> None:
    """Serve OpenAI's audio API. Models are fetched now; a request can only name these."""
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn", "python_multipart", "websockets"))):
        raise mlx_engines.DependencyError.missing_extra("speech serve", "server")
    if api_key is not None and not api_key.strip():
        raise click.UsageError("--api-key is empty.")
    import uvicorn

    from mlx_engines.cli.server.app import create_app
    from mlx_engines.cli.server.service import Limits, Policy, Service
    from mlx_engines.cli.server.shutdown import GRACE_SECONDS, Server

    policy = Policy(
        aliases=_aliases(voices),
        lexicon={} if lexicon is None else mlx_engines.read_lexicon(lexicon),
        ignores_instructions=ignore_instructions,
        manages_voices=manage_voices,
        origins=tuple(map(_origin, origins)),
    )
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if api_key is None and not ipaddress.ip_address(address).is_loopback:
            click.echo("speech: warning: anyone who reaches this address can use it; set --api-key", err=True)
        recognizer = None if whisper == "none" else whisper
        service = Service(engine, models, quantize, recognizer, Limits(**limits), accept_license, dtype, policy)
        config = uvicorn.Config(
            create_app(service, api_key),
            log_level="warning",
            ws_max_size=service.limits.json_bytes,
            timeout_graceful_shutdown=10 * GRACE_SECONDS,
        )
        click.echo(f"Listening on http://{f'[{address}]' if ':' in address else address}:{port}/v1", err=True)
        Server(config).run([listener])


def _aliases(pairs: tuple[str, ...]) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for pair in pairs:
        name, _, voice = (part.strip() for part in pair.partition("="))
        if not name or not voice:
            raise click.UsageError(f"--voice takes NAME=VOICE, such as nova=af_bella, not {pair!r}.")
        if aliases.setdefault(name.casefold(), voice) != voice:
            raise click.UsageError(f"--voice gives {name!r} two voices.")
    return aliases


def _origin(url: str) -> str:
    """As a browser writes it."""
    origin = url.strip().lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise click.UsageError(f"--allow-origin takes one site, such as https://chat.example.org, not {url!r}.")
    return origin.removesuffix({"http": ":80", "https": ":443"}.get(origin.partition(":")[0], ""))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, UnicodeError) as error:
        raise mlx_engines.OutputError(
            f"cannot listen on {host}:{port}: {error}; choose another --host or --port"
        ) from error
