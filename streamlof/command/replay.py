"""`streamlof replay`."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.console import Console

from streamlof.command import display
from streamlof.command.options import Options, shared_options
from streamlof.command.outputs import STANDARD_STREAM, open_output, refuse_overwriting
from streamlof.command.scores import ScoresFile
from streamlof.command.terminal import compile_notice, shell_line
from streamlof.evaluation import read_ranges
from streamlof.evaluation.comparison import Comparison
from streamlof.evaluation.evaluate import choose_labels
from streamlof.evaluation.replay import Replay
from streamlof.sources import Reader
from streamlof.sources.files import full_name
from streamlof.sources.stream import stream_after
from streamlof.storage import StateError, dumps
from streamlof.text import notify

if TYPE_CHECKING:
    from streamlof.runtime.checkpoint import Checkpoint


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--label", metavar="FIELD", help="The field that says which events are anomalies.")
@click.option(
    "--anomaly-value",
    metavar="VALUE",
    multiple=True,
    help="The label of anomalies, if it is not 1 or true. Repeatable.",
)
@click.option("--label-ranges", metavar="FILE", help="The start and end of each known incident.")
@click.option("--feedback", is_flag=True, help="Also simulate an operator who answers each alert.")
@click.option("--no-learn", is_flag=True, help="Learn the first FILE, and only score the rest.")
@click.option("--scores", metavar="OUT.csv", help="Write a row for each event.")
@click.option("--report", metavar="OUT.html", help="Write a page with charts.")
@click.option("--checkpoint", metavar="PATH", help="Save the models for `monitor` to go on from.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@shared_options
def replay(
    files: Sequence[str],
    label: str | None,
    anomaly_value: Sequence[str],
    label_ranges: str | None,
    feedback: bool,
    no_learn: bool,
    scores: str | None,
    report: str | None,
    checkpoint: str | None,
    as_json: bool,
    options: Options,
) -> None:
    """Run recorded events through the monitor, and say what it found.

    The files are read in order as one stream; "-" is standard input. Each event is scored before it
    is learned. Repeat --detector to compare several in one pass.
    """
    files = files or _piped_input()
    if no_learn and len(files) < 2:
        raise click.UsageError("--no-learn needs a FILE of a known good period, and one to score")
    inputs = [*files, label_ranges] if label_ranges else files
    refuse_overwriting(inputs, {"--scores": scores, "--report": report, "--checkpoint": checkpoint})
    locked = _new_checkpoint(checkpoint, options) if checkpoint else None
    render = _renderer() if report else None
    reader = options.read(files, label)
    label = label and reader.resolve(label)
    ranges = read_ranges(label_ranges, files[0], options.timezone) if label_ranges else None
    candidates = [replace(options, detector=[spec]) for spec in options.detector]
    with compile_notice(), ExitStack() as outputs:
        monitors = [candidate.monitor(reader) for candidate in candidates]
        if locked:
            dumps(monitors[0])  # refuses at once a detector that cannot be saved
        labels = choose_labels(label, anomaly_value, ranges)
        run = Replay(monitors, labels, not no_learn, details=bool(report), feedback=feedback)
        scores_file = outputs.enter_context(open_output(scores)) if scores else None
        report_file = outputs.enter_context(open_output(report)) if report else None
        labelled = bool(label or label_ranges)
        _run(run, reader, ScoresFile(scores_file, labelled) if scores_file else None)
        if locked:
            _save(locked, run, reader, options, files[-1])
        live = ["--checkpoint", checkpoint] if checkpoint else []
        commands = [_live_command(each, reader, files[-1], label, live) for each in candidates]
        comparison = Comparison(_title(files), options.detector, run.summaries(), commands)
        if render and report_file:
            report_file.write(render(comparison).encode())
    display.show_bad_rows(comparison.summary)
    stdout_taken = STANDARD_STREAM in (scores, report)
    if as_json:
        for warning in comparison.summary.warnings:
            notify(f"Note: {warning}")
        click.echo(json.dumps(comparison.to_dict(), indent=2), err=stdout_taken)
    else:
        display.show(Console(stderr=stdout_taken, highlight=False), comparison)


def _piped_input() -> list[str]:
    if sys.stdin.isatty():
        raise click.UsageError("name a FILE, or pipe events in")
    return [STANDARD_STREAM]


def _new_checkpoint(path: str, options: Options) -> "Checkpoint":
    from streamlof.runtime.checkpoint import Checkpoint  # the rest of `replay` needs no POSIX

    if len(options.detector) > 1:
        raise click.UsageError("--checkpoint takes one --detector")
    if Path(path).exists():
        raise StateError(f"{path} exists, and its models would be lost: delete it, or name another")
    return Checkpoint(Path(path), 0.0)


def _save(
    checkpoint: "Checkpoint", run: Replay, reader: Reader, options: Options, last: str
) -> None:
    from streamlof.runtime import journal
    from streamlof.runtime.checkpoint import State

    monitor, stream = run.runs[0].monitor, stream_after(reader)
    state = State(options.settings(), stream, monitor, run.skipped, run.unusable, full_name(last))
    state.is_from_replay, state.journal_position = True, journal.size_of(checkpoint.path)
    checkpoint.save(state, sync=lambda: None)


def _renderer() -> Callable[[Comparison], str]:
    try:
        from streamlof.report import render
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"--report needs {error.name}: install streamlof with its extra, as in '.[report]'"
        ) from error
    return render


def _run(run: Replay, reader: Reader, scores: ScoresFile | None) -> None:
    with closing(display.with_progress(reader)) as blocks:
        for step in run.steps(blocks):
            if scores:
                scores.write(step)


def _title(files: Sequence[str]) -> str:
    first = "standard input" if files[0] == STANDARD_STREAM else Path(files[0]).name
    return first if len(files) == 1 else f"{first} and {len(files) - 1:,} more"


def _live_command(
    options: Options, reader: Reader, path: str, label: str | None, more: list[str]
) -> str:
    """The `monitor` command that gives this replay's alerts. It reads lines, so not Parquet."""
    if label and label not in options.ignore:
        options = replace(options, ignore=[*options.ignore, label])
    if reader.format == "Parquet":
        options, path = replace(options, format=None), STANDARD_STREAM
    elif path != STANDARD_STREAM and path.startswith("-"):
        path = f"./{path}"
    return shell_line(["streamlof", "monitor", path, *options.arguments(), *more])
