"""The error of predicted ratings."""

import numpy as np
import pandas as pd

from pda_plugins.data.errors import InputError
from pda_plugins.data.finding import find_columns
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.layouts import Form
from pda_plugins.data.reading import Table
from pda_plugins.data.roles import rivals
from pda_plugins.data.values import to_numbers
from pda_plugins.evaluation.judged import defined_mean


def _prediction_columns(table: Table) -> tuple[dict[str, pd.Series], str]:
    given = dict.fromkeys(("user", "item", "prediction"))
    found = find_columns(table, given, Form(), lambda table, name: ())
    columns, name = found.columns, found.name
    if "prediction" not in columns:
        raise InputError(f"{name} has no column named prediction, score or rating.")
    if others := rivals(columns["prediction"], found.unused, np.zeros(len(columns["user"]))):
        raise InputError(
            f"{name}: the predictions could be {columns['prediction'].name!r} or {others[0]!r}. "
            "Call their column 'prediction'."
        )
    found.report()
    return columns, name


def rating_error(predictions: Table | np.ndarray, test: Interactions | None) -> dict[str, float]:
    """RMSE over the test pairs that have a prediction, and the share of those.

    `predictions` is a table of user, item and prediction, or one value per test row; NaN is none.
    """
    if test is None or test.ratings is None:
        raise InputError("RMSE needs test rows with ratings.")
    if isinstance(predictions, np.ndarray | pd.Series | list):
        predicted = np.asarray(predictions, float)
        if predicted.shape != (len(test),):
            raise InputError(f"There are {predicted.size} predictions for {len(test)} test rows.")
    else:
        columns, name = _prediction_columns(predictions)
        users, items = find(test.user_ids, columns["user"]), find(test.item_ids, columns["item"])
        usable = (users >= 0) & (items >= 0) & columns["prediction"].notna().to_numpy()
        pairs = pd.MultiIndex.from_arrays([users[usable], items[usable]])
        values = pd.Series(to_numbers(columns["prediction"][usable], name), pairs)
        wanted = pd.MultiIndex.from_arrays([test.users, test.items])
        predicted = values[~pairs.duplicated("last")].reindex(wanted).to_numpy()
    errors = (predicted - test.ratings)[test.last_rows()]
    return {"RMSE": defined_mean(errors**2) ** 0.5, "RMSE_share": float(np.mean(~np.isnan(errors)))}
