"""`speech finetune`."""

import sys
import time
from dataclasses import asdict
from typing import Any

import click

import mlx_engines
from mlx_engines.cli.common import device_flag, json_flag, license_flag, print_json, quantize_flag
from mlx_engines.cli.progress import ERASE, clock

_RECIPE = "  [default: the recipe's]"


@click.command()
@click.argument("engine")
@click.argument("data")
@click.option("-o", "--output", required=True, metavar="BUNDLE", help="The folder to write.")
@click.option("--model", help="The base: a catalog name, a bundle folder or an upstream checkpoint.")
@quantize_flag
@license_flag
@click.option("--language", help="That of the clips, unless DATA names it.  [default: the model's]")
@click.option("--parts", metavar="NAME,...", help=f"The networks to train.{_RECIPE}")
@click.option("--full", is_flag=True, help="Train the weights themselves, and not LoRA adapters.")
@click.option("--rank", type=int, help=f"Of the adapters.{_RECIPE}")
@click.option("--steps", type=int, help="[default: the recipe's number of passes over the clips]")
@click.option("--batch-size", type=int, help=f"Clips whose gradients are accumulated for a step.{_RECIPE}")
@click.option("--learning-rate", type=float, help=_RECIPE.strip())
@click.option("--max-gradient-norm", type=float, help=f"Larger gradients are scaled down to it.{_RECIPE}")
@click.option(
    "--held-out", type=int, metavar="CLIPS", help="Kept to measure the loss on.  [default: a tenth, up to 16]"
)
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--checkpoint-every", type=int, metavar="STEPS", help="[default: 10, or 100 with --full]")
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint of a run with this output.")
@click.option("--voice-name", default="custom", show_default=True, help="For an engine that gains a preset.")
@click.option("--sample-text", help="What the sample says.  [default: a held-out clip's transcript]")
@click.option("--no-sample", is_flag=True, help="Speak no sample at the end.")
@click.option("--whisper", metavar="MODEL", help="Who transcribes a long recording.  [default: as in `transcribe`]")
@device_flag
@json_flag
def finetune(sample_text: str | None, no_sample: bool, as_json: bool, **options: Any) -> None:
    """Train a model on a voice that you have the right to use.

    DATA is a folder of clips with a .txt beside each, an LJSpeech metadata.csv, a GPT-SoVITS .list, or one long
    recording.
    """
    if no_sample and sample_text:
        raise click.UsageError("Give --sample-text or --no-sample, not both.")
    status = _Status()
    try:
        report = mlx_engines.finetune(
            sample=sample_text or not no_sample, on_start=status.show_plan, progress=status.show_progress, **options
        )
    finally:
        status.erase()
    if as_json:
        print_json(asdict(report))
        return
    if held_out := list(report.held_out_losses.values()):
        click.echo(f"Held-out loss: {held_out[0]:.4f} before, {held_out[-1]:.4f} after")
    for label, path in (("Wrote", report.path), ("Adapter:", report.adapter), ("Sample:", report.sample)):
        if path:
            click.echo(f"{label} {path}")


class _Status:
    """On stderr: one line that is rewritten on a terminal, and elsewhere a new one now and then."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._due = time.monotonic() + 2

    def show_plan(self, plan: Any) -> None:
        data = plan.data
        lines = [f"Left out {clip.clip}: {clip.reason}" for clip in data.left_out]
        lines.append(
            f"Speech: {clock(data.seconds)} in {data.clips} clip(s) to train on, {clock(data.held_out_seconds)} in "
            f"{data.held_out_clips} held out; {len(data.left_out)} left out"
        )
        lines.append(
            f"Training {plan.trained_values:,} values of {' and '.join(plan.parts)} for {plan.steps} step(s) of "
            f"{plan.batch_size} clip(s), in about {max(plan.memory / 1e9, 0.1):.1f} GB"
            + (f"; resuming after step {plan.resumed_from}" if plan.resumed_from else "")
        )
        self.erase()
        click.echo("\n".join(lines), err=True)
        self._due = 0

    def show_progress(self, progress: Any) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.2 if self._terminal else 10)
        unit = {"transcribing": "second", "preparing": "clip", "training": "step"}[progress.stage]
        parts = [f"{progress.stage}: {unit} {progress.done} of {progress.total}"]
        losses = {"loss": progress.loss, "held out": progress.held_out_loss}
        parts += [f"{label} {loss:.4f}" for label, loss in losses.items() if loss is not None]
        if progress.seconds_left is not None:
            parts.append(f"{clock(progress.seconds_left)} left")
        self.erase()
        click.echo(", ".join(parts), err=True, nl=not self._terminal)

    def erase(self) -> None:
        if self._terminal:
            click.echo(ERASE, err=True, nl=False)
