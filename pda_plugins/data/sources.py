"""What a user names as data: a table in memory, or the files behind a path."""

import glob
import io
import lzma
import sys
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from pda_plugins.data.errors import InputError, examples


class File(NamedTuple):
    """A file or a Parquet folder. `held` is the content of a pipe or of an archive's member."""

    path: Path
    held: bytes | None = None

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def content(self) -> bytes:
        return self.path.read_bytes() if self.held is None else self.held

    def on_disk(self) -> list[Path]:
        """The file itself, or a folder's files without markers such as Spark's _SUCCESS."""
        if not self.path.is_dir():
            return [self.path]
        inner = [path.relative_to(self.path) for path in self.path.rglob("*") if path.is_file()]
        shown = [path for path in inner if not any(part[0] in "._" for part in path.parts)]
        return [self.path / path for path in sorted(shown)]

    def unpacked(self) -> "File":
        if self.suffix == ".xz":
            return File(self.path.with_suffix(""), lzma.decompress(self.content()))
        if self.suffix in (".gz", ".bz2", ".zst"):
            with pa.input_stream(self.path) as stream:
                return File(self.path.with_suffix(""), stream.read())
        if self.suffix != ".zip":
            return self
        with zipfile.ZipFile(io.BytesIO(self.content())) as archive:
            files = [member.filename for member in archive.infolist() if not member.is_dir()]
            names = [name for name in files if not Path(name).name.startswith(".")]
            if len(names) != 1:
                raise InputError(f"{self.path} holds {examples(names)}. Unpack the one to read.")
            return File(Path(names[0]), archive.read(names[0]))


def resolve(source: Any, folder: Path = Path()) -> pd.DataFrame | list[File]:
    """The source in a form that can be read more than once. Relative paths start from `folder`."""
    if isinstance(source, pd.DataFrame):
        return _index_as_columns(source)
    if hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.Series):
        return from_arrow(pa.table(source))
    if hasattr(source, "tocsr"):  # SciPy's sparse matrices, in which a zero is no entry
        cells = source.tocsr().tocoo()
        frame = pd.DataFrame({"user": cells.row, "item": cells.col, "rating": cells.data})
        return frame[cells.data != 0]
    paths = source if isinstance(source, list | tuple) and source else [source]
    if all(isinstance(path, File) for path in paths):
        return list(paths)
    if all(isinstance(path, str | PathLike) for path in paths):
        return [file for path in paths for file in _files(folder / Path(path).expanduser())]
    raise InputError(f"Expected a table, a sparse matrix or paths, not {type(source).__name__}.")


def _files(path: Path) -> list[File]:
    if str(path) == "-":
        return [File(Path("stdin"), sys.stdin.buffer.read())]
    if path.is_file():
        return [File(path)]
    if path.is_dir():
        if {file.suffix for file in File(path).on_disk()} not in ({".parquet"}, {".pq"}):
            raise InputError(
                f"{path} is a folder, and not one of Parquet files alone. Name a file in it, or "
                f"several with a pattern such as '{path / 'part-*.csv'}'."
            )
        return [File(path)]
    if path.exists():
        return [File(path, path.read_bytes())]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (it may be absolute)
    files = [File(Path(match)) for match in matches if Path(match).is_file()]
    if not files:
        raise InputError(f"{path}: there is no such file.")
    return files


def _index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    named = [name for name in frame.index.names if name and name not in frame]
    return frame.reset_index(named) if named else frame


def _without_views(kind: pa.DataType) -> pa.DataType:
    """polars gives text as views, on which Arrow computes little."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type), kind.ordered)
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _without_views(field.type)) for field in kind])
    return pa.string() if kind == pa.string_view() else kind


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Arrow's own types keep long ids whole beside a missing value, where NumPy's round them."""
    for place, field in enumerate(table.schema):
        if (kind := _without_views(field.type)) != field.type:
            table = table.set_column(place, field.name, table.column(place).cast(kind))
    frame = _index_as_columns(table.to_pandas(types_mapper=pd.ArrowDtype))
    return frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1))
