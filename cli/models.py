"""`speech convert`, `speech engines` and `speech models`."""

import shutil
from dataclasses import asdict
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import (
    PRECISION,
    json_flag,
    license_flag,
    listing_group,
    megabytes,
    print_json,
    print_table,
    quantize_flag,
)
from mlx_engines.cli.model_listing import listing


@click.command()
@click.argument("engine")
@click.argument("source", required=False)
@click.option("-o", "--output", required=True, metavar="BUNDLE", help="The folder to write.")
@quantize_flag
@click.option("--coreml", is_flag=True, help="Add CoreML packages, in the bundle's folder coreml.")
@license_flag
@json_flag
def convert(
    engine: str,
    source: str | None,
    output: str,
    quantize: str | None,
    coreml: bool,
    accept_license: bool,
    as_json: bool,
) -> None:
    """Convert a checkpoint to a bundle. SOURCE is a path or a catalog name; by default, the engine's default."""
    report = mlx_engines.convert(
        engine, source, output=output, quantize=quantize, coreml=coreml, accept_license=accept_license
    )
    if as_json:
        print_json(asdict(report))
        return
    rows = [
        (c.name, f"{c.parameters:,}", megabytes(c.size), "exact" if c.snr_db is None else f"{c.snr_db:.1f} dB")
        for c in report.components
    ]
    print_table([("component", "parameters", "size", "signal to error"), *rows])
    if report.discarded:
        click.echo(f"Discarded {len(report.discarded)} tensors that speech does not need; --json names them.")
    click.echo(f"Wrote {report.path}: {report.quantize}, {megabytes(report.size)}")


@click.command()
@json_flag
def engines(as_json: bool) -> None:
    """List the engines, their options and what they have been run on."""
    found = mlx_engines.engines()
    if as_json:
        print_json(
            [asdict(engine) | {"options": [_described(option) for option in engine.options]} for engine in found]
        )
        return
    for engine in found:
        click.echo(f"{engine.name}: {engine.summary}\n  Streaming: {engine.streaming}\n  Run on: {engine.run_on}")
        if engine.clones:
            click.echo("  Clones from --voice-sample or a saved voice")
        print_table((f"  --set {option.name}", option.accepts, option.help) for option in engine.options)


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Add every Piper voice, from the hub's index.")
@json_flag
def list_(everything: bool, as_json: bool) -> None:
    """List the catalog and the cache."""
    found = mlx_engines.list_models(everything=everything)
    if as_json:
        print_json([asdict(model) for model in found])
        return
    click.echo("\n".join(listing(found, shutil.get_terminal_size().columns)))


models = listing_group("models", "List, fetch and remove models.", list_)


@models.command()
@click.argument("model")
@quantize_flag
@license_flag
def fetch(model: str, quantize: str | None, accept_license: bool) -> None:
    """Download and convert MODEL, and print its bundle's folder."""
    click.echo(mlx_engines.fetch_model(model, quantize=quantize, accept_license=accept_license))


@models.command()
@click.argument("model")
@click.option("--quantize", type=PRECISION, help="Remove this precision only.")
def remove(model: str, quantize: str | None) -> None:
    """Delete MODEL's cached bundles. The download stays in Hugging Face's cache; see `hf cache`."""
    for path in mlx_engines.remove_model(model, quantize=quantize):
        click.echo(f"Removed {path}")


def _described(option: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(option).items() if name != "read"} | {"kind": option.kind.__name__}
