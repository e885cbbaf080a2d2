"""Putting results into a folder without losing those already there."""

import logging
import shutil
from itertools import count
from pathlib import Path

from pda_plugins.data.writing import to_csv, write_csv
from pda_plugins.study.comparison import Comparison

logger = logging.getLogger(__name__)


def save_results(comparison: Comparison, folder: Path) -> Path:
    """Write `results.csv`. Different results under that name are kept as `results-N.csv`."""
    results, path = comparison.to_frame(), folder / "results.csv"
    if path.exists() and path.read_text("utf-8", "replace") != to_csv(results):
        names = (folder / f"results-{number}.csv" for number in count(1))
        kept = shutil.copy2(path, next(name for name in names if not name.exists()))
        logger.info("Kept the earlier results as %s", kept)
    write_csv(results, path)
    return path
