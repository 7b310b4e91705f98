"""Bytes in pieces of any size, as whole lines of text."""

import codecs
import io
from typing import Any, Literal, NamedTuple

from streamlof.events.limits import MAX_LINE_LENGTH
from streamlof.storage.state import Stateful

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Lines(NamedTuple):
    """Consecutive lines of a file, without their line ends. The first has the number `start`."""

    path: str
    start: int
    texts: list[str]

    def without(self, count: int) -> "Lines":
        """The lines after the first `count`."""
        return Lines(self.path, self.start + count, self.texts[count:])


def detect_encoding(start: bytes) -> str:
    """The encoding of a file that starts with these bytes."""
    from charset_normalizer import from_bytes

    whole_lines = start[: (start.rfind(b"\n") + 1) // 2 * 2]  # even, for UTF-16
    best = from_bytes(whole_lines or start, cp_isolation=ENCODINGS).best()
    return best.encoding if best else "utf_8"


class LineSplitter(Stateful):
    """Keeps back an unfinished character or line until the rest of it arrives.

    Of a line that is too long it keeps only enough for the length to show.
    """

    path: str
    encoding: Literal["utf_8", "utf_16", "cp1252"]
    count: int
    unfinished: str
    undecoded: list[int]
    decoder_flags: int

    def __init__(self, path: str, encoding: Any) -> None:
        self.path = path
        self.encoding = encoding
        self.count = 0
        self.unfinished = ""
        self._keep_state(self._new_decoder())

    def split(self, data: bytes, final: bool) -> Lines:
        decoder = self._new_decoder()
        decoder.setstate((bytes(self.undecoded), self.decoder_flags))
        text = self.unfinished + decoder.decode(data, final)
        self._keep_state(decoder)
        *texts, rest = text.replace("\ufeff", "").split("\n")
        if final and rest:
            texts, rest = [*texts, rest], ""
        self.unfinished = rest[: MAX_LINE_LENGTH + 1]
        self.count += len(texts)
        return Lines(self.path, self.count - len(texts) + 1, texts)

    def _keep_state(self, decoder: io.IncrementalNewlineDecoder) -> None:
        undecoded, self.decoder_flags = decoder.getstate()
        self.undecoded = list(undecoded)

    def _new_decoder(self) -> io.IncrementalNewlineDecoder:
        decoder = codecs.getincrementaldecoder(self.encoding)("backslashreplace")
        return io.IncrementalNewlineDecoder(decoder, translate=True)
