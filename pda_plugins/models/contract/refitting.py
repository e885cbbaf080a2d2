"""Choosing options where no validation rows are given: hold some out, choose, and fit on all."""

import logging
from collections.abc import Callable
from typing import TypeVar

from pda_plugins.data.errors import InputError
from pda_plugins.data.holding_out import hold_out
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.record import Task

T = TypeVar("T")
Model = TypeVar("Model", bound=Recommender)
logger = logging.getLogger(__name__)


def on_own_rows(
    model: Recommender, log: Interactions, trial: Callable[[Interactions, Interactions], T]
) -> T | None:
    """What `trial` makes of training and validation rows from the log; None if it is too small."""
    task = Task.of(log, None, model.options)
    try:
        parts = hold_out(task.told_by(log), model.options.seed)
    except InputError:
        logger.warning("There are too few rows to hold some out, so the options stay as they are.")
        return None
    return trial(*parts)


def choose_and_refit(model: Model, log: Interactions) -> Model:
    """A model like this one, fitted on the whole log with the options that its own rows chose."""

    trial = None
    if model.uses_validation and not model.tunes_itself:
        trial = on_own_rows(model, log, model.unfitted().fit)
    if trial is None:
        return model.unfitted().fit(log)
    for name, value in trial.chosen_options().items():
        logger.info("Chose %s=%s on held-out rows.", name, value)
    refitted = model.unfitted(**trial.chosen_options()).fit(log)
    # The budget that the model was given is the trial's.
    refitted.record.max_epochs, refitted.record.trials = (
        trial.record.max_epochs,
        trial.record.trials,
    )
    return refitted
