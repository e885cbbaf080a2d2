"""Fitting a model for use: options are chosen on the latest rows, and then it sees all rows."""

import logging

import numpy as np

from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.splits import random_split, time_split
from pda_plugins.models.base import Recommender

_HELD_OUT = 0.1
logger = logging.getLogger(__name__)


def choose_and_refit(model: Recommender, log: Interactions) -> Recommender:
    """A new model like `model`, with what the last tenth of the rows chose, fitted on all rows."""
    try:
        train, validation = hold_out(log, model.options.seed)
    except InputError:
        logger.warning("There are too few rows to hold some out, so the options stay as they are.")
        return model.fit(log)
    chosen = model.fit(train, validation).chosen_options()
    for name, value in chosen.items():
        logger.info("Chose %s=%s on %s held-out rows.", name, value, f"{len(validation):,}")
    return type(model)(**model.options.model_dump() | chosen).fit(log)


def hold_out(log: Interactions, seed: int) -> tuple[Interactions, Interactions]:
    """Hold out the log's latest tenth, or a random tenth where time is not what is tested."""
    times = log.distinct.timestamps
    if times is None or log.cut_in_time is False:
        split = random_split(log, _HELD_OUT, validation_share=0, seed=seed)
    else:
        split = time_split(log, float(np.quantile(times, 1 - _HELD_OUT)), validation_share=0)
    return split.train, split.test
