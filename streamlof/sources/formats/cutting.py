"""Cutting many lines at fixed separators, with one string made for each different piece."""

from itertools import accumulate

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.events.table import Coded

_WEIGHTS = np.random.default_rng(0).integers(0, 2**32, 1024, np.uint32)  # of the bytes in a hash
_NEWLINE = 10


def cut(texts: list[str], separators: list[str]) -> tuple[list[Coded], np.ndarray]:
    """The pieces between the separators, each of which is found at its first occurrence.

    The first is at the start of a line and the last at its end, and only those may be empty.
    Also returns which lines have them all. The others have arbitrary codes.

    >>> (names, sizes), fits = cut(["a 1", "b 1", "c"], ["", " ", ""])
    >>> list(names[fits]), sizes.values, fits.tolist()
    (['a', 'b'], ['1'], [True, True, False])
    """
    data = "\n".join([*texts, ""]).encode(errors="surrogatepass")
    marks = [separator.encode() for separator in separators]
    bounds, fields = np.array([0, *accumulate(map(len, marks))]), len(marks) - 1
    octets, letters = np.frombuffer(data, np.uint8), np.frombuffer(b"".join(marks), np.uint8)
    spans, fits = np.zeros((fields, len(texts), 2), np.int64), np.zeros(len(texts), bool)
    _find_pieces(octets, np.flatnonzero(octets == _NEWLINE), letters, bounds, spans, fits)
    columns, joined = [], np.empty(len(data), np.uint8)
    for own in spans:
        codes, slots = np.zeros(len(texts), np.int64), np.full(2 << len(texts).bit_length(), -1)
        size = _number_pieces(octets, own, fits, _WEIGHTS, slots, codes, joined)
        values = joined[:size].tobytes().decode(errors="surrogatepass").split("\n")[:-1]
        columns.append(Coded(values, codes))
    return columns, fits


@kernel
def _find_pieces(
    data: np.ndarray,
    ends: np.ndarray,
    letters: np.ndarray,
    bounds: np.ndarray,
    spans: np.ndarray,
    fits: np.ndarray,
) -> None:
    for line in range(len(fits)):
        at, end = ends[line - 1] + 1 if line else 0, ends[line]
        fit = _holds(data, at, end, letters[: bounds[1]])
        at += bounds[1]
        for field in range(len(spans) if fit else 0):
            mark, start = letters[bounds[field + 1] : bounds[field + 2]], at
            at = _find(data, at, end, mark) if len(mark) else end
            spans[field, line, 0], spans[field, line, 1] = start, at
            at += len(mark)
            if at > end:
                break
        fits[line] = fit and at == end


@step
def _find(data: np.ndarray, start: int, end: int, mark: np.ndarray) -> int:
    """The place of a mark, or the end."""
    first, rest = mark[0], data[start:end]
    for at in range(len(rest)):
        if rest[at] == first and _holds(data, start + at, end, mark):
            return start + at
    return end


@step
def _holds(data: np.ndarray, at: int, end: int, piece: np.ndarray) -> bool:
    if at + len(piece) > end:
        return False
    here, differences = data[at:end], np.uint8(0)
    for index in range(len(piece)):
        differences = np.uint8(differences | here[index] ^ piece[index])
    return bool(differences == 0)


@kernel
def _number_pieces(
    data: np.ndarray,
    spans: np.ndarray,
    fits: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    codes: np.ndarray,
    joined: np.ndarray,
) -> int:
    """`slots` is a hash table of lines. Returns the size of the different pieces in `joined`."""
    count = size = 0
    for line in range(len(codes)):
        if not fits[line]:
            continue
        piece = data[spans[line, 0] : spans[line, 1]]
        slot = _hash(piece, weights) * len(slots) >> 32
        while slots[slot] >= 0 and not _equals(piece, data, spans[slots[slot]]):
            slot = (slot + 1) % len(slots)
        if slots[slot] >= 0:
            codes[line] = codes[slots[slot]]
            continue
        slots[slot], codes[line], count = line, count, count + 1
        for index in range(len(piece)):
            joined[size + index] = piece[index]
        joined[size + len(piece)], size = _NEWLINE, size + len(piece) + 1
    return size


@step
def _equals(piece: np.ndarray, data: np.ndarray, span: np.ndarray) -> bool:
    return span[1] - span[0] == len(piece) and _holds(data, span[0], span[1], piece)


@step
def _hash(piece: np.ndarray, weights: np.ndarray) -> int:
    """Of 32 bits."""
    total = 0
    for start in range(0, len(piece), len(weights)):
        part, total = piece[start : start + len(weights)], 31 * total
        for index in range(len(part)):
            total += np.int64(part[index]) * np.int64(weights[index])  # type: ignore[assignment]
    return total & 0xFFFFFFFF
