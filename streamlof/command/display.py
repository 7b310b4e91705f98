"""A replay on the terminal. Everything from the input is shown through `_plain`."""

from collections.abc import Generator, Iterator
from itertools import chain

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from streamlof.evaluation import Summary, wording
from streamlof.evaluation.comparison import Comparison
from streamlof.evaluation.incidents import Incident
from streamlof.sources import Block, Reader
from streamlof.text import notify, printable

SHOWN_BAD_ROWS = 20
SHOWN_CAUSES = 3
SHOWN_FIELDS = 12


def with_progress(reader: Reader) -> Generator[Block]:
    """The reader's blocks, under a progress bar if stderr is a terminal."""
    console = Console(stderr=True)
    rows = TextColumn("{task.fields[rows]:,} rows")
    columns = BarColumn(), TaskProgressColumn(), rows, TimeRemainingColumn()
    hidden = not console.is_terminal
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden)
    task, done = bar.add_task("", total=reader.size, rows=0), 0
    with bar:
        for block in reader:
            done += len(block.lines)
            yield block
            bar.update(task, completed=reader.done, rows=done)


def show_bad_rows(summary: Summary) -> None:
    for words, count, lines in (
        ("Skipped", summary.skipped, summary.bad_rows),
        ("Took as unknown", summary.unusable, summary.unusable_values),
    ):
        for bad in lines[:SHOWN_BAD_ROWS]:
            notify(f"{words} {bad}")
        if count > SHOWN_BAD_ROWS:
            notify(f"{words} {count - SHOWN_BAD_ROWS:,} more; --json lists the first 1,000")


def show(console: Console, comparison: Comparison) -> None:
    if len(comparison.summaries) > 1:
        console.print(_detectors(comparison), "")
    summary = comparison.summary
    lines = [_plain(f"{comparison.source}, with {comparison.detector}", "bold"), *_figures(summary)]
    if summary.top_incidents:
        lines += [Text(), _plain("Top incidents", "bold")]
        lines += chain.from_iterable(_incident(each, summary) for each in summary.top_incidents)
    lines += [Text(), _plain(comparison.advice, "bold")]
    lines += [_plain(f"  {command}", "cyan") for command in comparison.recommended]
    console.print(Text("\n").join(lines), soft_wrap=True)


def _detectors(comparison: Comparison) -> Table:
    rows = list(map(wording.compared, comparison.summaries))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column("Detector", overflow="fold")
    for heading in rows[0]:
        table.add_column(heading, justify="right", no_wrap=True)
    for at, (name, row) in enumerate(zip(comparison.detectors, rows, strict=True)):
        table.add_row(_plain(name), *row.values(), style="green" if at == comparison.best else "")
    return table


def _figures(summary: Summary) -> Iterator[Text]:
    for heading, text in wording.figures(summary).items():
        yield _line(heading, text)
    for at, (kind, names) in enumerate(wording.fields_by_kind(summary).items()):
        yield _line("" if at else "Fields", f"{kind}: {wording.listed(names, SHOWN_FIELDS)}")
    for remark in wording.remarks(summary):
        yield _line("Note", remark, "yellow")


def _incident(incident: Incident, summary: Summary) -> Iterator[Text]:
    yield _line(f"severity {incident.record.severity:.1f}", wording.place(incident, summary), "red")
    for cause in incident.alert.causes[:SHOWN_CAUSES]:
        yield _line("", f"  {cause}")


def _line(heading: str, text: str, style: str = "dim") -> Text:
    return Text.assemble((f"  {heading:<15}", style), _plain(text))


def _plain(text: object, style: str = "") -> Text:
    return Text(printable(text), style)
