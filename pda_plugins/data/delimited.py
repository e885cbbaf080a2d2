"""Text with separators, as a table of text."""

import csv
import io
import logging
import re
from collections import Counter
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pda_plugins.data import layouts
from pda_plugins.data.columns import Given
from pda_plugins.data.errors import InputError
from pda_plugins.data.layouts import IF_WIDE, Form, Rows
from pda_plugins.data.text import as_cells

_SAMPLE_BYTES = 100_000  # under the longest field that Python's csv module takes
_BLOCK_BYTES = 1 << 22
_MOVIELENS = re.compile(rb"[^,\t;|\n]+::[^,\t;|\n]+(::|\r|\n|$)")
_AS_TEXT = {"check_utf8": False, "null_values": [""], "strings_can_be_null": True}
logger = logging.getLogger(__name__)


def read_delimited(content: bytes, given: Given, form: Form, name: str) -> pd.DataFrame:
    """The rows under their header's names or, without one, under numbers from 1."""
    if _MOVIELENS.match(content):
        content = content.replace(b"::", b"\t")
    separator = _separator(content, given)
    if separator == " ":
        content = re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", content)
    dialect = {"delimiter": separator} | _quoting(content, separator)
    top = _top_rows(content, **dialect)
    if not any(map(any, top)):
        raise InputError(f"{name} has no rows.")
    header = layouts.find_header(top, given, form.header, name)
    if header:
        logger.info("%s: the header is row %s, and the rest above is left.", name, header + 1)
    may_be_wide = header is None and form.layout is None and given.get("item") is None
    if form.layout == "wide" or (may_be_wide and layouts.is_wide(top)):
        layouts.check_wide([] if header is None else top[header], name)
        return _wide_lines(content, dialect, 0 if header is None else header + 1)

    start = header or 0
    table = _parse(content, dialect, start, _usual_width(top[start:])[0], name)
    spaces = {b" ", b"\t"} - {separator.encode()}
    has_spaces = not content.isascii() or any(space in content for space in spaces)
    del content
    if header is None:
        columns = table.columns
        while len(columns) > 1 and columns[-1].null_count == len(table):
            columns.pop()  # a separator at the end of each row leaves an empty column
        names: list[Any] = list(range(1, len(columns) + 1))
    else:
        columns, names, start = table[1:].columns, top[header], start + 1
    cells = [pd.arrays.ArrowExtensionArray(as_cells(column, has_spaces)) for column in columns]
    frame = pd.DataFrame(dict(enumerate(cells)), copy=False)
    frame.index, frame.columns = frame.index + start + 1, names
    if all(column.hasnans for _, column in frame.items()):
        frame = frame.dropna(how="all")
    return frame


def _reader(text: str, delimiter: str, quote_char: Any = '"', escape_char: Any = False) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if quote_char else csv.QUOTE_NONE
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, escapechar=escape_char or None)


def _top_rows(content: bytes, **dialect: Any) -> Rows:
    rows = list(_reader(content[:_SAMPLE_BYTES].decode(errors="ignore"), **dialect))
    if len(content) > _SAMPLE_BYTES and len(rows) > 1:
        rows.pop()  # the sample ends inside it
    return [[cell.strip().strip('"') for cell in row] for row in rows]


def _usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of fields, and the share of the rows that have it."""
    widths = Counter(len(row) for row in rows if any(row)) or Counter([1])
    width, count = widths.most_common(1)[0]
    return width, count / widths.total()


def _separator(content: bytes, given: Given) -> str:
    """The one that cuts a header into known names, or else the rows most evenly into columns."""
    merits = {}
    for separator in "\t;,|":
        rows = _top_rows(content[:20_000], delimiter=separator, quote_char=separator != "\t")
        if layouts.named_header(rows, given) is not None:
            return separator
        width, share = _usual_width([row for row in rows if len(row) > 1])
        spread = sum(len(row) > 1 for row in rows) / max(sum(map(any, rows)), 1)
        if spread >= 0.5:
            merits[separator] = (round(share * min(spread, 1), 1), separator == "\t", width)
    return max(merits, key=merits.__getitem__, default=" ")


def _quoting(content: bytes, separator: str) -> dict[str, Any]:
    """Quotes enclose cells only if all of them do: a stray one would swallow the rows after it."""
    if b'"' in content:
        whole = pa.array([content], pa.large_binary())
        for inside, escape in (('[^"]|""', False), (r'[^"\\]|\\.|""', "\\")):
            cell = rf'(?:"(?:{inside})*" *|[^"{separator}\r\n][^{separator}\r\n]*)?'
            pattern = rf"(?s)\A{cell}(?:[{separator}\r\n]{cell})*\z"
            if pc.match_substring_regex(whole, pattern)[0].as_py():
                return {"quote_char": '"', "escape_char": escape}
    return {"quote_char": False}


def _wide_lines(content: bytes, dialect: dict[str, Any], start: int) -> pd.DataFrame:
    """Each line's first cell as the user, and a list of its other cells as the items."""
    users, items = {}, []
    for number, row in enumerate(_reader(content.decode(), **dialect), 1):
        if number > start and any(cell.strip() for cell in row):
            users[number] = row[0].strip()
            cells = [cell.strip() for cell in row[1:] if cell.strip()]
            if len(cells) == 1 and layouts.LIST_AS_TEXT.match(cells[0]):
                cells = layouts.ENTRY.findall(cells[0])
            items.append(pa.array(cells, pa.string()))
    lists = pd.arrays.ArrowExtensionArray(pa.array(items, pa.list_(pa.string())))
    return pd.DataFrame({"user": pd.Series(users, dtype=pd.ArrowDtype(pa.string())), "item": lists})


def _parse(content: bytes, dialect: dict[str, Any], start: int, width: int, name: str) -> pa.Table:
    from pyarrow import csv as arrow_csv

    names = list(map(str, range(width)))
    lines = {"ignore_empty_lines": False, "newlines_in_values": bool(dialect["quote_char"])}

    def read(text: bytes, on_misfit: Any = None) -> pa.Table:
        # On several threads, Arrow cannot number the rows that do not fit.
        blocks = {"block_size": _BLOCK_BYTES, "use_threads": on_misfit is None}
        return arrow_csv.read_csv(
            pa.py_buffer(text),
            arrow_csv.ReadOptions(column_names=names, skip_rows=start, **blocks),
            arrow_csv.ParseOptions(**dialect, **lines, invalid_row_handler=on_misfit),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), **_AS_TEXT),
        )

    misfits = []

    def note(row: Any) -> str:
        misfits.append(row)
        return "skip" if len(misfits) < 100 else "error"

    try:
        return read(content)
    except pa.ArrowInvalid:
        blank_line = rf"(?<![^\r\n])[ \t{dialect['delimiter']}]+(?![^\r\n])"
    try:
        table = read(re.sub(blank_line.encode(), b"", content), note)
    except pa.ArrowInvalid:
        if not misfits:
            raise
    if not misfits:
        return table
    first = misfits[0]
    remedy = "Correct or remove it." if len(misfits) == 1 else "Other rows differ too."
    raise InputError(
        f"{name}: row {first.number} has {first.actual_columns} fields, and most rows have "
        f"{width}: {first.text[:60]!r}. {remedy} {IF_WIDE}"
    )
