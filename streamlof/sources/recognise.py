"""Telling a file's format from its first lines."""

import re

from streamlof.events.block import InputError
from streamlof.sources.fields import fold
from streamlof.sources.formats.access import USUAL_LAYOUTS, AccessLog
from streamlof.sources.formats.base import Format
from streamlof.sources.formats.declared import FIELDS, Declared
from streamlof.sources.formats.delimited import Delimited
from streamlof.sources.formats.directives import DIRECTIVE
from streamlof.sources.formats.free_text import FreeText, usual_stamp
from streamlof.sources.formats.json_lines import JsonLines
from streamlof.sources.formats.layout import DELIMITERS, find_layout, header_first, is_name
from streamlof.sources.formats.logfmt import Logfmt
from streamlof.sources.formats.wrapped import Wrapped
from streamlof.sources.lines import ADVICE
from streamlof.sources.options import FORMATS, Options
from streamlof.sources.traces import is_trace
from streamlof.sources.wrappers import WRAPPERS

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
            return _wrapped(texts, options) or _recognise(head, texts, known, options)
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
        access = AccessLog(name)
        return (not any(map(access.accepts, texts)) and _wrapped(texts, options, access)) or access
    raise InputError(
        f"the format {name!r} is neither an Apache or nginx log format "
        f"nor one of {', '.join(FORMATS)}"
    )


def _wrapped(texts: list[str], options: Options, inner: Format | None = None) -> Format | None:
    """The wrapper that most lines are in, if there is one, around the format of their content."""
    wanted = [fold(name) for name in (*options.text, *options.ignore, options.time or "")]
    for name, unwrap in WRAPPERS.items():
        lines = [line for text in texts if (line := unwrap(text, wanted))]
        joined = "".join(line.text + "\n" * line.is_whole for line in lines)
        contents = [text for text in joined.split("\n") if text.strip()] or [""]
        if 2 * len(lines) > len(texts) and not (name == "Compose" and _is_table(texts, contents)):
            contents = [text for text in contents if not is_trace(text)] or contents
            inner = inner or _most_fitting(contents, options) or FreeText(contents, options.text)
            return Wrapped(name, inner, lines[0].fields, wanted)
    return None


def _is_table(texts: list[str], contents: list[str]) -> bool:
    """Whether the bars in some lines part cells, and not a service's name from its log."""
    layout = find_layout(texts, "|")
    is_prose = 2 * sum(" " in text or "{" in text for text in contents) > len(contents)
    return not is_prose or bool(
        layout and layout.body and not any(re.search(r"[\d{:]", name) for name in layout.names)
    )


def _most_fitting(texts: list[str], options: Options) -> Format | None:
    """The format of lines that half of these fit."""
    formats: tuple[JsonLines | AccessLog | Logfmt, ...] = (
        JsonLines(),
        _best_access_log(texts),
        Logfmt(options.text),
    )
    counts = {format: sum(map(format.accepts, texts)) for format in formats}
    best = max(formats, key=counts.__getitem__)
    return best if 2 * counts[best] >= len(texts) else None


def _recognise(head: list[str], texts: list[str], known: list[str], options: Options) -> Format:
    """The format that most lines fit; failing that, one that some fit, whose bad rows will show.

    Any line is free text, so that comes last: a damaged table must not pass for it.
    """
    if 2 * sum(len(CONTROL.findall(text)) > 1 for text in texts) > len(texts):
        raise InputError(f"it is not text: {ADVICE}")
    if any(map(FIELDS.match, head)) and not any(FIELDS.match(t) and "," in t for t in head):
        return Declared(head)
    if best := _most_fitting(texts, options):
        return best
    json, access = JsonLines(), _best_access_log(texts)
    has_json = any(map(json.accepts, texts))
    if JSON_START.match(texts[0]):
        if not has_json:
            raise InputError(
                "its JSON holds no records: they have to be objects, as `jq -c` can make"
            )
        return json
    if layout := find_layout(head):
        return Delimited(layout, known)
    if any(map(access.accepts, texts)):
        return access
    if has_json and not usual_stamp([text for text in texts if not json.accepts(text)]):
        return json
    layout = header_first(head)
    if len(layout.names) > 1 and all(map(is_name, layout.names)):
        return Delimited(layout, known)
    return FreeText(texts, options.text)


def _best_access_log(texts: list[str]) -> AccessLog:
    """The fullest layout that most of the access log's lines fit."""
    counts = {log: sum(map(log.accepts, texts)) for log in map(AccessLog, USUAL_LAYOUTS)}
    return next(log for log, count in counts.items() if 2 * count >= max(counts.values()))
