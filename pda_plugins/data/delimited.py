"""Text with separators, as a table of text."""

import logging
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pda_plugins.data.arrays import Array
from pda_plugins.data.cells import trimmed
from pda_plugins.data.columns import roles_named
from pda_plugins.data.errors import InputError

TITLE_ROWS = 30  # a header is looked for this far down
_SAMPLE_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 22
_MOVIELENS = re.compile(rb"[^,\t;|\n]+::[^,\t;|\n]+(::|\r|\n|$)")
_AS_TEXT = {"check_utf8": False, "null_values": [""], "strings_can_be_null": True}
_SNIFF = """
    SELECT Delimiter, Quote, Escape, len(Columns) FROM sniff_csv(
        ?, header=false, all_varchar=true, comment='', sample_size=-1, hive_partitioning=false,
        parallel=false, {})"""
logger = logging.getLogger(__name__)


def read_delimited(path: Path) -> tuple[pa.Table, Array | None, dict[int, str]]:
    """The cells, the number of each row unless they count from 1, and what is wrong with the rest.

    The rest are rows near the top with another number of fields, which may prove to be a title.
    """
    content = _as_utf8(path)
    if b"\0" in content:
        raise InputError(f"{path} is not text. Unpack it, or give it the suffix of its format.")
    if not content or content.isspace():
        raise InputError(f"{path} has no rows.")
    if _MOVIELENS.match(content):
        content = content.replace(b"::", b"\t")
    dialect = _sniff(content)
    if dialect is None:  # DuckDB does not try spaces
        content = re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", content)
        dialect = {"delimiter": " "}
    table, rows, misfits = _parse(content, dialect, path)
    spaces = {b" ", b"\t"} - {dialect["delimiter"].encode()}
    if not content.isascii() or any(space in content for space in spaces):
        del content
        table = pa.table(list(map(trimmed, table.columns)), table.column_names)
    return table, rows, misfits


def _as_utf8(path: Path) -> bytes:
    from bs4 import UnicodeDammit

    with pa.input_stream(path) as stream:
        text = UnicodeDammit(stream.read(), user_encodings=["utf-8", "windows-1252", "latin-1"])
    if text.original_encoding not in ("utf-8", None):
        logger.info("%s is read as %s.", path, text.original_encoding)
        return (text.unicode_markup or "").encode()
    return bytes(text.markup)  # without its byte-order mark


def _head(content: bytes) -> bytes:
    return content[: content.find(b"\n", _SAMPLE_BYTES) + 1 or len(content)]


def _sniff(content: bytes) -> dict[str, Any] | None:
    """Arrow's options for the dialect; None if no separator gives two columns."""
    import duckdb

    # One odd quote anywhere decides how all are to be read. An apostrophe is never a quote.
    has_quotes = b'"' in content
    sample = (content if has_quotes else _head(content)).translate(bytes.maketrans(b"'\r", b"_\n"))
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        (file := Path(folder, "sample")).write_bytes(sample)
        known = _separator_of_header(_head(content))
        # Padding lets it see past a ragged row, but also counts a list such as Drama|War as fields.
        for padding in (False, True):
            query = _SNIFF.format(f"null_padding={padding}" + ", delim=?" * len(known))
            with suppress(duckdb.InvalidInputException):
                found = connection.execute(query, [str(file), *known]).fetchall()
                ((separator, quote, escape, width),) = found
                if width > 1:
                    return {
                        "delimiter": separator,
                        "quote_char": quote == '"' and quote,
                        "escape_char": escape == "\\" and escape,
                        "newlines_in_values": quote == '"',
                    }
    return {"delimiter": known[0]} if known else None


def _separator_of_header(head: bytes) -> list[str]:
    """The one that cuts a row into usual column names, if any: no count of fields outweighs it."""
    for line in head.decode().splitlines()[:TITLE_ROWS]:
        for separator in ",;\t|":
            if len(roles_named(line.split(separator), {})) > 1:
                return [separator]
    return []


def _parse(
    content: bytes, dialect: dict[str, Any], path: Path
) -> tuple[pa.Table, Array | None, dict[int, str]]:
    from pyarrow import csv

    def read(text: bytes, width: int, on_misfit: Any = None) -> pa.Table:
        names = list(map(str, range(width)))
        return csv.read_csv(
            pa.py_buffer(text),
            # On several threads, Arrow cannot number the rows that do not fit.
            csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=not on_misfit),
            csv.ParseOptions(**dialect, ignore_empty_lines=False, invalid_row_handler=on_misfit),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), **_AS_TEXT),
        )

    widths: list[int] = []

    def measure(row: Any) -> str:
        widths.append(row.actual_columns)
        return "skip"

    read(_head(content), 1, measure)
    # A title has a few rows at most. Among equally common widths, the later is the table's.
    width = max(reversed(widths), key=np.bincount(widths).__getitem__) if widths else 1
    try:
        return read(content, width), None, {}
    except pa.ArrowInvalid:
        pass

    skipped: list[int] = []
    misfits: dict[int, str] = {}

    def note(row: Any) -> str:
        skipped.append(row.number - 1)
        if not row.text.replace(dialect["delimiter"], "").strip():
            return "skip"
        misfits[row.number] = (
            f"{path}: row {row.number} has {row.actual_columns} fields, and most rows have "
            f"{width}: {row.text[:60]!r}. Correct or remove it."
        )
        return "skip" if row.number <= TITLE_ROWS else "error"

    try:
        table = read(content, width, note)
    except pa.ArrowInvalid as error:
        if max(misfits, default=0) > TITLE_ROWS:
            raise InputError(misfits[max(misfits)]) from error
        raise
    return table, np.delete(np.arange(1, len(table) + len(skipped) + 1), skipped), misfits
