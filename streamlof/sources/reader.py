"""Reading files from start to end, one after another."""

import os
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from streamlof.events.block import BadLine, Block, InputError
from streamlof.events.limits import MAX_LINE_LENGTH
from streamlof.sources.conventions import Conventions, Hints
from streamlof.sources.dates import AS_WRITTEN, AmbiguousDates, evident_order
from streamlof.sources.fields import resolve, values_by_route
from streamlof.sources.files import (
    PARQUET_MAGIC,
    STDIN,
    OpenFile,
    display_name,
    naming,
    open_file,
    seekable,
)
from streamlof.sources.lines import encoding_of
from streamlof.sources.options import Options
from streamlof.sources.parser import HEAD_LINES, Parser
from streamlof.sources.position import Trail

PathLike = str | os.PathLike
BLOCK_BYTES = 4 << 20  # enough for each of many keys to have a long run
HOPELESS_BAD_ROWS = 10_000
HOPELESS_BYTES = 64 * MAX_LINE_LENGTH


def read(
    paths: PathLike | Iterable[PathLike],
    format: str | None = None,
    time: str | None = None,
    text: Iterable[str] = (),
    ignore: Iterable[str] = (),
    date_order: str | None = None,
    time_unit: str | None = None,
    decimal: str | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
) -> "Reader":
    """Open files, or "-" for standard input, as one stream of events. See `Options`."""
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, PathLike) else paths)]
    options = Options(
        format, time, tuple(text), tuple(ignore), date_order, time_unit, decimal, timezone, encoding
    )
    try:
        return Reader(names, options)
    except AmbiguousDates:
        if order := find_date_order(names, options):
            return Reader(names, replace(options, date_order=order))
        raise


def find_date_order(paths: list[str], options: Options) -> str | None:
    """The order that a later date proves, if the files can be read twice."""
    if not all(path != STDIN and Path(path).is_file() for path in paths):
        return None
    reader = Reader(paths, replace(options, date_order=AS_WRITTEN))
    for block in reader:
        for route, values in values_by_route([block]).items():
            if ".".join(route) == reader.time and (order := evident_order(values)):
                return order
    return None


class Reader:
    """The blocks of events in some files, to be iterated once.

    `size` and `done` count the bytes of the files as they are stored; `size` is None for a pipe.
    `parser` and `trail` are those of the latest file, unless that is Parquet.
    """

    def __init__(self, paths: list[str], options: Options) -> None:
        self.conventions = Conventions(options)
        self.format = ""
        self.size = _total_size(paths)
        self.done = 0
        self.parser: Parser | None = None
        self.trail = Trail()
        self._rest = self._read_all(paths)
        self._first: list[Block] = []
        for block in self._rest:
            self._first.append(block)
            if block.lines:
                break

    @property
    def time(self) -> str | None:
        """The time field: the one that was named, or else the format's own."""
        return self.conventions.time

    def resolve(self, name: str) -> str:
        """The field that `name` means, or an InputError that suggests the nearest."""
        with suppress(InputError):
            return resolve(name, self.conventions.names)
        return resolve(name, [".".join(route) for route in values_by_route(self._first)])

    def __iter__(self) -> Iterator[Block]:
        """A pipe is not read ahead, since a thread that waits on it could not be stopped."""
        return chain(self._first, self._rest if self.size is None else _read_ahead(self._rest))

    def _read_all(self, paths: list[str]) -> Iterator[Block]:
        events = 0
        for path in paths:
            with naming(path), open_file(path) as file:
                before = self.done
                for block in _refuse_mostly_bad(self._read(display_name(path), file)):
                    events += len(block.lines)
                    if file.stored.seekable():
                        self.done = before + file.stored.tell()
                    yield block
                self.done = before + (_total_size([path]) or 0)
        if not events:
            raise InputError(f"{', '.join(map(display_name, paths))}: empty, with no events")

    def _read(self, name: str, file: OpenFile) -> Iterator[Block]:
        start = file.content.peek(len(PARQUET_MAGIC))
        self.parser, self.trail = None, Trail()
        if self.conventions.options.format == "parquet" or start.startswith(PARQUET_MAGIC):
            return self._read_parquet(name, file)
        return self._read_lines(name, file)

    def _read_lines(self, name: str, file: OpenFile) -> Iterator[Block]:
        data = file.content.read(BLOCK_BYTES)
        parser = self.parser = Parser(
            self.conventions, name, self.conventions.options.encoding or encoding_of(data)
        )
        unproductive = 0
        while True:
            blocks = parser.feed(data, final=not data)
            self.trail.advance(data, 0)
            self.format = parser.format.name if parser.format else self.format
            yield from blocks
            if not data:
                return
            unproductive = 0 if blocks else unproductive + len(data)
            if unproductive > HOPELESS_BYTES and len(parser.splitter.unfinished) > MAX_LINE_LENGTH:
                line = parser.splitter.count + 1
                raise InputError(f"line {line} is longer than {MAX_LINE_LENGTH:,} characters")
            data = file.content.read(BLOCK_BYTES)

    def _read_parquet(self, name: str, file: OpenFile) -> Iterator[Block]:
        from streamlof.sources.formats.parquet import read_parquet

        self.format = "Parquet"
        is_learned = False
        with seekable(file) as source:
            for block in read_parquet(name, source, self.conventions.options.text):
                if block.lines and not is_learned:
                    is_learned = True
                    head = Block(name, block.events[:HEAD_LINES])
                    self.conventions.learn(values_by_route([head]), Hints())
                yield self.conventions.convert(block)


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Read the next block on another thread while this one is being scored."""
    with ThreadPoolExecutor(1) as thread:
        upcoming = thread.submit(next, blocks, None)
        while (block := upcoming.result()) is not None:
            upcoming = thread.submit(next, blocks, None)
            yield block


def _total_size(paths: list[str]) -> int | None:
    sizes = []
    for path in paths:
        with naming(path):
            status = None if path == STDIN else Path(path).stat()
        if status and stat.S_ISREG(status.st_mode):
            sizes.append(status.st_size)
    return sum(sizes) if len(sizes) == len(paths) else None


def _refuse_mostly_bad(blocks: Iterable[Block]) -> Iterator[Block]:
    good = bad = 0
    first: BadLine | None = None
    for block in blocks:
        good, bad = good + len(block.lines), bad + len(block.bad)
        first = first or next(iter(block.bad), None)
        if bad > max(good, HOPELESS_BAD_ROWS):
            break
        yield block
    if first and bad > good:
        raise InputError(
            f"{bad:,} of {good + bad:,} rows are bad, starting at line {first.line}: {first.cause}"
        )
