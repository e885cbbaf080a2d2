"""The folder of a study's outputs. Its record says which files are ours, and so may be replaced."""

import hashlib
import json
import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from pda_plugins.data.errors import InputError
from pda_plugins.data.writing import check_writable, locked, write_text
from pda_plugins.study.store import VERSION, Store

FORMAT = "pda-plugins study"
RECORD = "study.json"
TABLES = ("results.csv", "failures.csv", "summary.txt")
CURVES = "frontier.csv"
REPORT = ("report.html", "report_files")
logger = logging.getLogger(__name__)


class Record(BaseModel):
    """Of the study that last wrote here. `outputs` and `cells` stay empty if any cell failed.

    `files` has the SHA-256 of each file that it wrote. Release 0.2.0 kept no such list.
    """

    format: str = FORMAT
    version: int = VERSION
    fingerprint: str = ""
    outputs: list[str] = []
    cells: list[str] = []
    files: dict[str, str] | None = None


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.store = path, Store(path)
        self.record = self._read_record()

    def _read_record(self) -> Record | None:
        """None if no study of ours has written here."""
        if not (self.path / RECORD).is_file():
            return None
        content = (self.path / RECORD).read_bytes()
        try:
            values = json.loads(content)
            if values["format"] != FORMAT:
                raise ValueError("another format")
            is_newer = values["version"] > VERSION
            record = None if is_newer else Record.model_validate(values)
        except (ValueError, KeyError, TypeError, ValidationError):
            is_damaged = FORMAT.encode() in content or any(self.path.glob("cells/*.zip"))
            return Record() if is_damaged else None
        if record is None:
            raise InputError(f"{self.path} was written by a newer release. Upgrade pda-plugins.")
        return record

    def finished_summary(self, fingerprint: str, outputs: Sequence[str]) -> str | None:
        """The summary, if this very study ran to its end here and its outputs are unchanged."""
        record = self.record
        if record is None or record.fingerprint != fingerprint or not record.files:
            return None
        summary = _content(self.path / "summary.txt")
        is_whole = (
            set(outputs) <= set(record.outputs)
            and all(map(self.store.has, record.cells))
            and all(map(self._is_unchanged, record.files))
            and _sha256(summary) == record.files.get("summary.txt")  # another run may be writing
        )
        return summary.decode().replace("\r\n", "\n") if is_whole else None

    def check_free(self, outputs: Sequence[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse if one of these outputs would take the place of a file that we did not write."""
        check_writable(self.path)
        ours = self._our_files()
        our_names = {Path(name).parts[0] for name in ours}
        for name in (*outputs, RECORD):
            place = self.path / name
            is_taken = any(_files_in(place)) if place.is_dir() else place.exists()
            if is_taken and name not in our_names:
                raise InputError(
                    f"{place} exists, and we did not write it. Move it, or choose another folder."
                )
        for path in inputs:
            if any(path.resolve() == (self.path / name).resolve() for name in ours):
                raise InputError(
                    f"The input {path} is one of the folder's outputs. Choose another."
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        with locked(self.path / ".lock", self.path):
            self.record = self._read_record()
            yield

    @contextmanager
    def replacing_outputs(self, record: Record) -> Iterator[Path]:
        """Give an empty folder to write in. Its files move in only if the block succeeds."""
        with tempfile.TemporaryDirectory(".partial", ".", self.path) as temporary:
            staged = Path(temporary)
            yield staged
            files = {
                path.relative_to(staged).as_posix(): _sha256(path.read_bytes())
                for path in _files_in(staged)
            }
            record = record.model_copy(update={"files": files})
            write_text(record.model_dump_json(indent=1), staged / RECORD)
            self._make_room(record.fingerprint, list(files))
            for name in (RECORD, *files):
                _move(staged / name, self.path / name)
            self.record = record

    def _make_room(self, fingerprint: str, new_files: list[str]) -> None:
        """Another study's outputs, and those that were edited, move to a folder under `earlier`."""
        present = {*self._our_files(), *new_files} - {RECORD}
        kept = sorted(name for name in present if _content(self.path / name))
        if self.record is not None and self.record.fingerprint == fingerprint:
            outdated = [name for name in (*new_files, "failures.csv") if self._is_unchanged(name)]
            kept = [name for name in kept if name not in outdated]
            for name in set(outdated) - set(new_files):
                (self.path / name).unlink()
        elif kept and self.record is not None:
            kept.append(RECORD)
        if kept:
            places = (self.path / "earlier" / str(number) for number in count(1))
            place = next(path for path in places if not path.exists())
            for name in kept:
                _move(self.path / name, place / name)
            for emptied in self.path.glob("report_files/*/"):
                if emptied.is_dir() and not any(emptied.iterdir()):
                    emptied.rmdir()
            logger.info("Moved earlier results to %s", place)

    def _our_files(self) -> list[str]:
        if self.record is None:
            return []
        outputs = (*TABLES, CURVES, *REPORT)
        found = (path for name in outputs for path in _files_in(self.path / name))
        names = [path.relative_to(self.path).as_posix() for path in found]
        listed = self.record.files
        return [RECORD, *(name for name in names if listed is None or name in listed)]

    def _is_unchanged(self, name: str) -> bool:
        files = self.record.files if self.record else None
        return _sha256(_content(self.path / name)) == (files or {}).get(name)


def _files_in(place: Path) -> Iterator[Path]:
    """The files below a folder, or the file itself."""
    return (path for path in (place, *place.rglob("*")) if path.is_file())


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
