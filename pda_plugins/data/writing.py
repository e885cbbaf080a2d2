"""Writing files whole or not at all, and CSV that a spreadsheet will not run."""

import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from pda_plugins.data.errors import InputError

# Text that a spreadsheet would take for a formula. Apostrophes before it make escaping reversible.
_FORMULA = r"'*(?:[=@\t\r]|[-+](?![\d.]*$))"


def check_replaceable(path: Path, kind: str, is_ours: Callable[[bytes], bool]) -> None:
    """Refuse, before any work, a path that we cannot write or whose content is not ours to lose.

    `is_ours` tells from the first bytes of a file whether it is of the `kind` that we will write.
    """
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(100)
        if start and not is_ours(start):
            raise InputError(f"{path} exists, and is not {kind}. Move it, or write to another.")
    elif path.exists():
        raise InputError(f"{path} exists, and is not a file. Name a file to write.")
    check_writable(path.resolve().parent)


def check_writable(folder: Path) -> None:
    """Try to write in the folder or, if it is still to be made, in the nearest one above it."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Nothing can be written in {folder}: {error.strerror}.") from error


@contextmanager
def locked(lock_file: Path, guarded: Path) -> Iterator[None]:
    """Keep other runs from writing to `guarded`. The system lifts the lock if this process dies."""
    from filelock import FileLock, Timeout

    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock_file).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing to {guarded}. Wait for it, or write elsewhere."
        ) from None
    with held:
        yield


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Give a temporary path, which takes the place of `path` only if the block succeeds.

    A file that exists keeps its permissions. A new one is for its owner alone if `private`.
    """
    target = path.resolve()  # so that a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
    try:
        partial.touch(0o600 if private or target.exists() else 0o666)
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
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
