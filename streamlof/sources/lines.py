"""Bytes in pieces of any size, as whole lines of text."""

import codecs
import io
import re
from typing import Any, NamedTuple

from streamlof.events.block import InputError
from streamlof.events.limits import MAX_LINE_LENGTH
from streamlof.sources.documents import Document
from streamlof.storage.state import Stateful

USUAL = "utf_8"  # in which a byte that does not fit is read as cp1252's
MARKS = {
    codecs.BOM_UTF32_LE: "utf_32",
    codecs.BOM_UTF16_LE: "utf_16",
    codecs.BOM_UTF16_BE: "utf_16",
}
ADVICE = "give --encoding, such as cp1251; save a spreadsheet as CSV, and unpack an archive first"
SAMPLE_BYTES = 1 << 16
_OTHER_SCRIPT = re.compile("[\udc80-\udcff]{3}")  # Western words have few accents in a row


def _as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error("cp1252", _as_cp1252)


class Lines(NamedTuple):
    """Consecutive lines of a file, without their line ends. The first has the number `start`."""

    path: str
    start: int
    texts: list[str]

    def without(self, count: int) -> "Lines":
        """The lines after the first `count`."""
        return Lines(self.path, self.start + count, self.texts[count:])


def encoding_of(start: bytes) -> str:
    """The encoding of a file that starts with these bytes, or a refusal to guess it."""
    if marked := [encoding for mark, encoding in MARKS.items() if start.startswith(mark)]:
        return marked[0]
    lines = start[:SAMPLE_BYTES].decode(errors="surrogateescape").split("\n")[:-1]
    if 10 * sum(map(bool, map(_OTHER_SCRIPT.search, lines))) > len(lines) or (
        lines and _OTHER_SCRIPT.search(lines[0])
    ):
        raise InputError(f"it is not text in UTF-8 or cp1252: {ADVICE}")
    return USUAL


class LineSplitter(Stateful):
    """Keeps back an unfinished character or line until the rest of it arrives.

    Of a line that is too long it keeps only enough for the length to show.
    """

    path: str
    encoding: str
    count: int
    unfinished: str
    undecoded: list[int]
    decoder_flags: int
    document: Document

    def __init__(self, path: str, encoding: str) -> None:
        self.path = path
        self.encoding = encoding
        self.count = 0
        self.unfinished, self.document = "", Document()
        self._keep_state(self._new_decoder())

    def split(self, data: bytes, final: bool) -> Lines:
        decoder = self._new_decoder()
        decoder.setstate((bytes(self.undecoded), self.decoder_flags))
        text = decoder.decode(data, final).replace("\ufeff", "")
        if not (self.count or self.unfinished):  # the hole that a truncated file is left with
            text = text.lstrip("\0")
        self._keep_state(decoder)
        *texts, rest = (self.unfinished + self.document.rewrite(text, final)).split("\n")
        if final and rest:
            texts, rest = [*texts, rest], ""
        self.unfinished = rest[: MAX_LINE_LENGTH + 1]
        self.count += len(texts)
        return Lines(self.path, self.count - len(texts) + 1, texts)

    def _keep_state(self, decoder: io.IncrementalNewlineDecoder) -> None:
        undecoded, self.decoder_flags = decoder.getstate()
        self.undecoded = list(undecoded)

    def _new_decoder(self) -> io.IncrementalNewlineDecoder:
        errors = "cp1252" if self.encoding == USUAL else "backslashreplace"
        decoder = codecs.getincrementaldecoder(self.encoding)(errors)
        return io.IncrementalNewlineDecoder(decoder, translate=True)
