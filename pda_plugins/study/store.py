"""A study's folder: finished cells under their keys, and a record of the study that last ran."""

import io
import json
import logging
import zipfile
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import id_text
from pda_plugins.data.writing import replacing, write_text
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.study.cells import Fit

FORMAT, VERSION = "pda-plugins study", 1
RECORD = "study.json"
OUTPUTS = ("results.csv", "failures.csv", "summary.txt", "report.html", "report_files")
logger = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, _read_record(folder / RECORD)

    def _path(self, key: str) -> Path:
        return self.folder / "cells" / f"{key}.zip"

    def has(self, key: str) -> bool:
        return self._path(key).is_file()

    def put(self, key: str, fit: Fit) -> None:
        result = fit.evaluation
        values: dict[str, Any] = {"version": VERSION}
        values |= {"options": fit.options, "details": fit.details, "seconds": fit.seconds}
        values |= {"summary": result.summary, "counts": result.counts}
        with replacing(self._path(key)) as partial, zipfile.ZipFile(partial, "w") as archive:
            archive.writestr("cell.json", json.dumps(values))
            for name, table in (("user", result.per_user), ("item", result.per_item)):
                if table[name].dtype.kind not in "iu":
                    table = table.assign(**{name: id_text(pd.Index(table[name]))})
                table.to_feather(content := io.BytesIO())
                archive.writestr(f"per_{name}.arrow", content.getvalue())

    def get(self, key: str) -> Fit | None:
        """None if the cell is missing or damaged, so that it runs again."""
        if not self.has(key):
            return None
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                values = json.loads(archive.read("cell.json"))
                names = ("per_user.arrow", "per_item.arrow")
                users, items = (pd.read_feather(io.BytesIO(archive.read(name))) for name in names)
            evaluation = Evaluation(values["summary"], users, items, values["counts"])
            return Fit(values["options"], values["details"], evaluation, values["seconds"])
        except (zipfile.BadZipFile, KeyError, ValueError, pa.ArrowException):
            logger.warning("%s is damaged, and its cell runs again.", self._path(key))
            return None

    def is_finished(self, fingerprint: str, outputs: list[str]) -> bool:
        """Whether this very study ran to its end here, and all that it wrote is still there."""
        record = self.record
        return (
            record.get("fingerprint") == fingerprint
            and set(outputs) <= set(record["outputs"])
            and all((self.folder / name).exists() for name in record["outputs"])
            and all(map(self.has, record["cells"]))
        )

    def claim(self, fingerprint: str) -> None:
        """Make room for this study's outputs. Another's move to a new folder under `earlier`."""
        if self.record.get("fingerprint") != fingerprint:
            others = [self.folder / name for name in (*OUTPUTS, RECORD)]
            if any(path.exists() for path in others[:-1]) or (
                others[-1].exists() and not self.record
            ):
                places = (self.folder / "earlier" / str(number) for number in count(1))
                place = next(path for path in places if not path.exists())
                place.mkdir(parents=True)
                for path in filter(Path.exists, others):
                    path.rename(place / path.name)
                logger.info("Moved the results of another study to %s", place)
        self.write_record(fingerprint, [], [])

    def write_record(self, fingerprint: str, cells: list[str], outputs: list[str]) -> None:
        self.record = {"format": FORMAT, "version": VERSION, "fingerprint": fingerprint}
        self.record |= {"outputs": outputs, "cells": cells}
        write_text(json.dumps(self.record, indent=1), self.folder / RECORD)


def _read_record(path: Path) -> dict[str, Any]:
    """Empty if there is none, or if the file is not ours."""
    try:
        record = json.loads(path.read_bytes())
        if record["format"] != FORMAT:
            return {}
        is_newer = record["version"] > VERSION
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    if is_newer:
        raise InputError(f"{path.parent} was written by a newer release. Upgrade pda-plugins.")
    return record
