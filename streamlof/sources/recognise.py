"""Telling a file's format from its first lines."""

import re

from streamlof.events.block import InputError
from streamlof.sources.formats.access import DIRECTIVE, USUAL_LAYOUTS, AccessLog
from streamlof.sources.formats.base import Format
from streamlof.sources.formats.delimited import Delimited
from streamlof.sources.formats.free_text import FreeText, usual_stamp
from streamlof.sources.formats.json_lines import JsonLines
from streamlof.sources.formats.layout import DELIMITERS, find_layout, header_first, is_name
from streamlof.sources.formats.logfmt import Logfmt
from streamlof.sources.options import FORMATS, Options
from streamlof.sources.traces import is_trace

CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
JSON_START = re.compile(r'\s*(?:\[\s*)?(?:\{\s*(?:["\'}]|$)|\[$|$)')


def choose_format(options: Options, head: list[str], known: list[str]) -> Format:
    """The format that the user named, or the one that the lines are in. One of them is not blank.

    `known` are the fields of earlier files, whose spelling a header adopts.
    """
    texts = [text for text in head if text.strip()]
    texts = [text for text in texts if not is_trace(text)] or texts
    match name := options.format:
        case None:
            return _recognise(head, texts, known, options)
        case "csv" | "tsv":
            delimiters = "\t" if name == "tsv" else DELIMITERS
            return Delimited(find_layout(head, delimiters) or header_first(head, delimiters), known)
        case "jsonl" | "json":
            return JsonLines()
        case "logfmt":
            return Logfmt(options.text)
        case "text" | "syslog":
            return FreeText(texts, options.text)
        case "access" | "common" | "combined":
            return _best_access_log(texts)
    if DIRECTIVE.search(name):
        return AccessLog(name)
    raise InputError(
        f"the format {name!r} is neither an Apache or nginx log format "
        f"nor one of {', '.join(FORMATS)}"
    )


def _recognise(head: list[str], texts: list[str], known: list[str], options: Options) -> Format:
    """The format that most lines fit; failing that, one that some fit, whose bad rows will show.

    Any line is free text, so that comes last: a damaged table must not pass for it.
    """
    if 2 * sum(len(CONTROL.findall(text)) > 1 for text in texts) > len(texts):
        raise InputError("it is not text; save a spreadsheet as CSV, and unpack an archive first")
    json, access = JsonLines(), _best_access_log(texts)
    candidates: tuple[JsonLines | AccessLog | Logfmt, ...] = (json, access, Logfmt(options.text))
    counts = {candidate: sum(map(candidate.accepts, texts)) for candidate in candidates}
    best = max(candidates, key=counts.__getitem__)
    if 2 * counts[best] >= len(texts):
        return best
    if JSON_START.match(texts[0]):
        if not counts[json]:
            raise InputError("it is not JSON with one object on each line; `jq -c` writes that")
        return json
    if layout := find_layout(head):
        return Delimited(layout, known)
    if counts[access]:
        return access
    if counts[json] and not usual_stamp([text for text in texts if not json.accepts(text)]):
        return json
    layout = header_first(head)
    if len(layout.names) > 1 and all(map(is_name, layout.names)):
        return Delimited(layout, known)
    return FreeText(texts, options.text)


def _best_access_log(texts: list[str]) -> AccessLog:
    """The fullest layout that most of the access log's lines fit."""
    counts = {log: sum(map(log.accepts, texts)) for log in map(AccessLog, USUAL_LAYOUTS)}
    return next(log for log, count in counts.items() if 2 * count >= max(counts.values()))
