"""Fitting a model for use: options are chosen on the latest rows, and then it sees all rows."""

import logging
from collections.abc import Callable
from typing import Any

from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.splits import hold_out
from pda_plugins.models.base import Recommender
from pda_plugins.study.budget import check_budget, within_budget

logger = logging.getLogger(__name__)


def choose_and_refit(
    build: Callable[[dict[str, Any]], Recommender], log: Interactions, budget: list[str], k: int
) -> Recommender:
    """The model that `build` makes with what the last tenth of the rows chose, fitted on all."""
    model = build({})
    if budget:
        check_budget(model, budget, k)
    elif model.tunes_itself:
        return model.fit(log)
    try:
        train, validation = hold_out(log, model.options.seed)
    except InputError as error:
        if budget:
            raise InputError("There are too few rows to hold some out for the budget.") from error
        logger.warning("There are too few rows to hold some out, so the options stay as they are.")
        return model.fit(log)
    chosen = model.fit(train, None if model.tunes_itself else validation).chosen_options()
    if budget:
        steered = within_budget(model, validation, budget, k)
        chosen["inference_gamma"] = steered.options.inference_gamma
    for name, value in chosen.items():
        logger.info("Chose %s=%s on %s held-out rows.", name, value, f"{len(validation):,}")
    return build(chosen).fit(log)
