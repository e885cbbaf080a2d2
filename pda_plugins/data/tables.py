"""Opening files as one table, with no view yet on what its columns mean."""

import csv
import io
import json
import lzma
import zipfile
import zlib
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from pda_plugins.data.columns import Given
from pda_plugins.data.delimited import read_delimited
from pda_plugins.data.errors import InputError
from pda_plugins.data.layouts import Form, named_header
from pda_plugins.data.limits import check_memory, check_rows
from pda_plugins.data.sources import File, from_arrow
from pda_plugins.data.text import as_cells, as_utf8

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_DAMAGE = (pa.ArrowException, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, csv.Error)
_BYTES_PER_CELL, _BYTES_PER_TEXT_BYTE = 16, 3
_SMALLER = "Use a part of the log, or a larger machine."


def read_files(files: list[File], given: Given, form: Form) -> pd.DataFrame:
    """The index numbers the rows from 1, and for several files it also names the file."""
    tables = []
    for file in files:
        try:
            tables.append(_read_file(file, given, form))
        except (*_DAMAGE, json.JSONDecodeError) as error:
            raise _unreadable(str(file.path), error) from error
        if set(tables[-1]) != set(tables[0]):
            raise InputError(f"{files[0].path} and {file.path} do not have the same columns.")
    if len(tables) == 1:
        return tables[0]
    return pd.concat(tables, keys=[file.path for file in files])


def _unreadable(name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).partition("\n\n")[0].split()[:45]).rstrip(".")
    return InputError(f"{name} cannot be read as a table: {cause}. Check that it is whole.")


def _read_file(packed: File, given: Given, form: Form) -> pd.DataFrame:
    """The suffix names the format, or for a pipe its first bytes. Any other file is text."""
    name, file = str(packed.path), packed.unpacked()
    start = (file.held or b"")[:6]
    if file.suffix not in _WORKBOOKS:
        form.refuse(name, "sheet")
    if file.suffix in (".parquet", ".pq") or start[:4] == b"PAR1" or file.path.is_dir():
        form.refuse(name, "encoding", "header")
        return _read_parquet(file, name)
    size = file.path.stat().st_size if file.held is None else len(file.held)
    check_memory(size * _BYTES_PER_TEXT_BYTE, f"Reading {name}", _SMALLER)
    if file.suffix in (".feather", ".arrow", ".ipc") or start == b"ARROW1":
        form.refuse(name, "encoding", "header")
        content = file.content()
        opener = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
        return from_arrow(opener(content).read_all())
    if file.suffix in (".jsonl", ".ndjson", ".json") or start[:2] in (b'{"', b"[{"):
        form.refuse(name, "header")
        return _read_json(as_utf8(file.content(), form.encoding, name), name)
    if file.suffix in _WORKBOOKS:
        form.refuse(name, "encoding")
        return read_delimited(_sheet_as_text(file, given, form.sheet, name), given, form, name)
    return read_delimited(as_utf8(file.content(), form.encoding, name), given, form, name)


def _read_parquet(file: File, name: str) -> pd.DataFrame:
    from pyarrow import parquet

    if file.held is not None:
        table = parquet.read_table(pa.BufferReader(file.held))
    else:
        shapes = [parquet.read_metadata(path) for path in file.on_disk()]
        n_rows = sum(shape.num_rows for shape in shapes)
        check_rows(n_rows, name)
        check_memory(n_rows * shapes[0].num_columns * _BYTES_PER_CELL, f"Reading {name}", _SMALLER)
        table = parquet.read_table(file.path)
    frame = from_arrow(table)
    as_bytes = [name for name, kind in frame.dtypes.items() if kind == pd.ArrowDtype(pa.binary())]
    with suppress(pa.ArrowInvalid):  # older writers do not mark text as such
        frame = frame.astype(dict.fromkeys(as_bytes, pd.ArrowDtype(pa.string())))
    return frame


def _read_json(content: bytes, name: str) -> pd.DataFrame:
    """Single values become text, so that nothing takes an id for a date or a float."""
    table = _json_lines(content) or _json_records(content)
    if all(pa.types.is_nested(kind) for kind in table.schema.types):
        raise InputError(f"{name} needs a record for each row, as with pandas' orient='records'.")
    columns = [c if pa.types.is_nested(c.type) else as_cells(c) for c in table.columns]
    return from_arrow(pa.table(columns, table.column_names))


def _json_lines(content: bytes) -> pa.Table | None:
    """Arrow is fast, but takes only lines of records with fixed types, and rounds long numbers."""
    from pyarrow import json as arrow_json

    try:
        first = json.loads(io.BytesIO(content).readline())
        texts = pa.schema(
            (key, pa.string()) for key, cell in first.items() if isinstance(cell, str)
        )
        options = arrow_json.ParseOptions(explicit_schema=texts)
        table = arrow_json.read_json(pa.BufferReader(content), parse_options=options)
    except (ValueError, AttributeError):
        return None
    floats = [column.to_numpy() for column in table.columns if column.type == pa.float64()]
    return None if any((abs(numbers) >= 1e10).any() for numbers in floats) else table


def _json_records(content: bytes) -> pa.Table:
    def parse(text: bytes) -> Any:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)

    try:
        records = parse(content)
    except json.JSONDecodeError:
        records = [parse(line) for line in content.splitlines() if line.strip()]
    records = records if isinstance(records, list) else [records]
    if not all(isinstance(record, dict) for record in records):
        return pa.table({})
    columns = {}
    for key, cells in pd.DataFrame(records).items():
        try:
            columns[key] = pa.array(cells)
        except pa.ArrowException:  # values of several kinds
            columns[key] = pa.array(cells.astype("string"))
    return pa.table(columns)


def _sheet_as_text(file: File, given: Given, wanted: str | None, name: str) -> bytes:
    """The wanted sheet, the only one with rows, or the only one whose header names the columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(file.content())) as workbook:
            sheets = {title: _rows_of(workbook, title) for title in workbook.sheet_names}
    except CalamineError as error:
        raise _unreadable(name, error) from error
    titles = [title for title in sheets if sheets[title] and wanted in (None, title)]
    if len(titles) > 1:
        titles = [title for title in titles if named_header(sheets[title], given) is not None]
    if len(titles) != 1:
        raise InputError(
            f"{name} has the sheets {', '.join(map(repr, sheets))}. Name the one with the rows "
            "with sheet= (--sheet)."
        )
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(sheets[titles[0]])
    return text.getvalue().encode()


def _rows_of(workbook: Any, title: str) -> list[list[str]]:
    sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
    # A workbook's numbers are floats. Past 15 digits, an id among them shows that it was rounded.
    return [
        [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in (sheet.to_python(skip_empty_area=False) if sheet.height else [])
    ]
