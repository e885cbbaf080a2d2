"""Cornac's callbacks, called after each epoch of a core model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pda_plugins import Interactions
from pda_plugins.models.contract.validation import Validator
from pda_plugins.models.families.factorization import Epochs, FactorModel

Report = Callable[[int, dict[str, float]], None]  # takes the epoch, from 1, and its figures


@contextmanager
def reporting_epochs(model: FactorModel, report: Report) -> Iterator[None]:
    """While this lasts, a fit of `model` calls `report` after each epoch."""
    start = model.start
    vars(model)["start"] = lambda validation: _Reported(
        start(validation), model, validation, report
    )
    try:
        yield
    finally:
        del vars(model)["start"]


class _Reported:
    def __init__(
        self, epochs: Epochs, model: FactorModel, validation: Interactions | None, report: Report
    ) -> None:
        self._epochs, self._model, self._report = epochs, model, report
        self._validator = None if validation is None else Validator(model, validation)

    def run_epoch(self, epoch: int) -> float:
        loss = self._epochs.run_epoch(epoch)
        self._model.restore(self.learned())  # so that a callback can score with the model
        logs = {"loss": loss}
        if self._validator is not None:
            logs["val_score"] = self._validator.recall()
        self._report(epoch, logs)
        return loss

    def learned(self) -> dict[str, Any]:
        return self._epochs.learned()
