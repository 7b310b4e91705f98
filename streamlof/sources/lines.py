"""Bytes in pieces of any size, as whole lines of text."""

import codecs
import io
from typing import NamedTuple

from streamlof.sources.block import MAX_LINE_LENGTH, InputError
from streamlof.storable import storable

ENCODINGS = ["utf_8", "cp1252", "utf_16"]


class Lines(NamedTuple):
    """Consecutive lines of a file, without their line ends. The first has the number `start`."""

    path: str
    start: int
    texts: list[str]


def detect_encoding(sample: bytes) -> str:
    """The encoding of a file that starts with `sample`."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False, steps=1
    )
    for encoding in ENCODINGS:
        if any(encoding in match.could_be_from_charset for match in matches):
            return encoding
    raise InputError("it is not text in UTF-8, UTF-16 or cp1252")


@storable("sources.LineSplitter")
class LineSplitter:
    """Keeps back an unfinished character or line until the rest of it arrives.

    Of a line that is too long it keeps only enough for the length to show.
    """

    def __init__(self, path: str, encoding: str) -> None:
        self.path = path
        self.encoding = encoding
        self.count = 0
        self.unfinished = ""
        self.decoder_state = self._new_decoder().getstate()

    def split(self, data: bytes, final: bool) -> Lines:
        decoder = self._new_decoder()
        decoder.setstate(self.decoder_state)
        text = self.unfinished + decoder.decode(data, final)
        self.decoder_state = decoder.getstate()
        *texts, rest = text.replace("\ufeff", "").split("\n")
        if final and rest:
            texts, rest = [*texts, rest], ""
        self.unfinished = rest[: MAX_LINE_LENGTH + 1]
        self.count += len(texts)
        return Lines(self.path, self.count - len(texts) + 1, texts)

    def _new_decoder(self) -> io.IncrementalNewlineDecoder:
        decoder = codecs.getincrementaldecoder(self.encoding)("backslashreplace")
        return io.IncrementalNewlineDecoder(decoder, translate=True)
