"""Lists that other tools wrote, as a comparison."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pda_plugins.data.errors import InputError
from pda_plugins.data.filters import read_held_out
from pda_plugins.data.reading import read_interactions, read_lists
from pda_plugins.evaluation.degeneracy import with_signs
from pda_plugins.evaluation.evaluator import evaluate, lists_are_for_repeats
from pda_plugins.study.cells import Fit, ListRules, Variant
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.outcomes import Outcome, Run


def audit_lists(
    paths: Sequence[Path],
    log_files: Mapping[str, Path | None],
    columns: dict[str, Any],
    judging: ListRules,
    popularity: str,
    list_options: dict[str, Any],
    repeats: bool | None = None,
) -> Comparison:
    """`log_files` has train, test and validation, and `columns` the reader's options for them.

    `list_options` has those of `read_lists`.
    """
    files = {part: path for part, path in log_files.items() if path is not None}
    logs: dict[str, Any] = {
        part: read_interactions(path, **columns)
        if part == "train"
        else read_held_out(path, columns)
        for part, path in files.items()
    }
    note = "; ".join(f"{part}: {len(log):,} rows" for part, log in logs.items()) + "."
    names_differ, outcomes = len({path.name for path in paths}) == len(paths), []
    all_lists, k = (
        {path: read_flagged_lists(path, list_options) for path in dict.fromkeys(paths)},
        judging.k[-1],
    )
    if repeats is None and "test" in logs:
        # Files that stand side by side must be judged by one rule.
        train, test = logs["train"], logs["test"]
        if any(lists_are_for_repeats(lists, train, test, k) for lists in all_lists.values()):
            repeats = True
    if repeats:
        note += " Repeats count as hits."
    for path, lists in all_lists.items():
        label = path.name if names_differ else str(path)
        rules: dict[str, Any] = {"min_rating": judging.min_rating, "popularity": popularity}
        try:
            result = evaluate(lists, k=judging.k, repeats=repeats, **rules, **logs)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        result = with_signs(result, lists, logs["train"], logs.get("validation"), k)
        run = Run(0, note, [(None, note, Fit({}, {}, result, {}))])
        outcomes.append(Outcome(Variant(label, label), [run]))
    source = {
        "files": {part: path.name for part, path in files.items()},
        "popularity": {"over": popularity},
    }
    return Comparison(files["train"].name, logs["train"], note, outcomes, judging, source=source)


def read_flagged_lists(path: Path, options: dict[str, Any]) -> pd.DataFrame:
    """As `read_lists`, for a command whose flags for the lists start with --list-."""
    try:
        return read_lists(path, **options)
    except InputError as error:  # which names the flags of a log
        message = re.sub(
            r"--(no-)?(user|item|encoding|header|layout|sheet)\b", r"--\1list-\2", str(error)
        )
        raise InputError(message) from error
