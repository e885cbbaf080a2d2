"""Writing files whole or not at all, and CSV that a spreadsheet will not run."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

# Text that a spreadsheet would take for a formula. Apostrophes before it make escaping reversible.
_FORMULA = r"'*(?:[=@\t\r]|[-+](?![\d.]*$))"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:  # which names no file, or the temporary one
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def to_csv(frame: pd.DataFrame) -> str:
    """CSV text in which an apostrophe stands before each cell that looks like a formula."""
    safe = frame.copy(deep=False)
    for name, column in frame.items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        if values.inferred_type == "string":
            safe[name] = values.str.replace(f"^(?={_FORMULA})", "'", regex=True).take(codes)
    return safe.to_csv(index=False, lineterminator="\n")


def write_text(text: str, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    write_text(to_csv(frame), path)


def unescape(ids: pd.Index) -> pd.Index:
    """Undo the apostrophes of `to_csv`."""
    if ids.inferred_type != "string":
        return ids
    return ids.str.replace(f"^'(?={_FORMULA})", "", regex=True)
