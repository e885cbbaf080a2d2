"""RecBole's trainers, with the core's training in place of their own."""

from typing import Any

from recbole.trainer import TraditionalTrainer, Trainer
from recbole.utils import get_trainer

from pda_plugins.adapter import Interactions
from pda_recbole.building import torch_reasons
from pda_recbole.dataset import pairs_of
from pda_recbole.generic import FittedAtOnce
from pda_recbole.models import FactorRecommender


class CoreTrainer(Trainer):
    """Validation, early stopping, checkpoints and logs stay RecBole's own."""

    def __init__(self, config: Any, model: Any) -> None:
        super().__init__(config, model)
        # RecBole picks trainers by name, so someone else's class called PDA comes here too.
        self.engine, self._core_trains = "torch", False
        if not isinstance(model, FactorRecommender):
            return
        reasons = torch_reasons(config)
        if reasons:
            self.logger.warning(f"Training on the slower torch path, for {', '.join(reasons)}.")
        elif type(model).calculate_loss is FactorRecommender.calculate_loss:
            self.engine, self._core_trains = model.core.record.engine, True
            way = "fused kernel" if model.is_fused else "torch loop"
            self.logger.info(f"Training on the {way} of pda-plugins.")
            if not model.is_fused:
                self.optimizer = model.run.optimizer  # so that checkpoints hold its state

    def _train_epoch(
        self, train_data: Any, epoch_idx: int, loss_func: Any = None, show_progress: bool = False
    ) -> Any:
        if self._core_trains and loss_func is None:
            loss = self.model.run_epoch(epoch_idx + 1)
        else:
            loss = super()._train_epoch(train_data, epoch_idx, loss_func, show_progress)
        self.model.eval()  # brings the embeddings up to date for a checkpoint
        return loss


class OneEpochTrainer(TraditionalTrainer):
    """The core's whole fit, with the validation rows, is the only epoch."""

    def __new__(cls, config: Any, model: Any) -> Any:
        if isinstance(model, FittedAtOnce):
            return super().__new__(cls)
        # Someone else's class with the name of one of ours gets the usual trainer of its type.
        return get_trainer(config["MODEL_TYPE"], "Unnamed")(config, model)

    def __init__(self, config: Any, model: Any) -> None:
        super().__init__(config, model)
        # RecBole writes a checkpoint when it validates, so the only epoch must not be skipped.
        self.eval_step = min(config["eval_step"], 1)

    def fit(self, train_data: Any, valid_data: Any = None, *args: Any, **kwargs: Any) -> Any:
        self._validation: Interactions | None = None
        if valid_data:
            self._validation = pairs_of(valid_data.dataset)
        return super().fit(train_data, valid_data, *args, **kwargs)

    def _train_epoch(self, *args: Any, **kwargs: Any) -> float:
        self.model.learn(self._validation)
        return 0.0
