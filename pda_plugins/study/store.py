"""A study's finished cells, each in a file under its key."""

import io
import json
import logging
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from pda_plugins.data.ids import id_text
from pda_plugins.data.writing import replacing
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.study.cells import Fit
from pda_plugins.study.curves import Budget, Curves

VERSION = 1
logger = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, key: str) -> Path:
        return self.folder / "cells" / f"{key}.zip"

    def has(self, key: str) -> bool:
        return self._path(key).is_file()

    def put(self, key: str, fit: Fit) -> None:
        result = fit.evaluation
        values: dict[str, Any] = {"version": VERSION}
        values |= {"options": fit.options, "details": fit.details, "seconds": fit.seconds}
        values |= {"summary": result.summary, "counts": result.counts, "steps": fit.steps}
        if fit.curves is not None:
            values["budget"] = list(fit.curves.budget)
        with replacing(self._path(key)) as partial, zipfile.ZipFile(partial, "w") as archive:
            archive.writestr("cell.json", json.dumps(values))
            for name, table in (("user", result.per_user), ("item", result.per_item)):
                if table[name].dtype.kind not in "iu":
                    table = table.assign(**{name: id_text(pd.Index(table[name]))})
                _write_table(archive, f"per_{name}", table)
            if fit.curves is not None:
                _write_table(archive, "points", fit.curves.points)
                _write_table(
                    archive, "recalls", pd.DataFrame(fit.curves.recalls).rename(columns=str)
                )

    def get(self, key: str) -> Fit | None:
        """None if the cell is missing or damaged, so that it runs again."""
        if not self.has(key):
            return None
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                values = json.loads(archive.read("cell.json"))
                users, items = _read_table(archive, "per_user"), _read_table(archive, "per_item")
                curves = _read_curves(archive, values["budget"]) if "budget" in values else None
            evaluation = Evaluation(values["summary"], users, items, values["counts"])
            return Fit(
                values["options"],
                values["details"],
                evaluation,
                values["seconds"],
                values.get("steps", {}),
                curves,
            )
        except Exception:  # zipfile and its decompressors have a dozen ways to fail
            logger.warning("%s is damaged, and its cell runs again.", self._path(key))
            return None


def _write_table(archive: zipfile.ZipFile, name: str, table: pd.DataFrame) -> None:
    content = io.BytesIO()
    table.to_feather(content)
    archive.writestr(f"{name}.arrow", content.getvalue())


def _read_table(archive: zipfile.ZipFile, name: str) -> pd.DataFrame:
    return pd.read_feather(io.BytesIO(archive.read(f"{name}.arrow")))


def _read_curves(archive: zipfile.ZipFile, budget: list[Any]) -> Curves:
    recalls = _read_table(archive, "recalls").to_numpy()
    return Curves(_read_table(archive, "points"), recalls, Budget(*budget))
