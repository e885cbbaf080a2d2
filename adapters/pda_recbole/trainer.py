"""RecBole's trainer, with the core's epoch in place of its own."""

from typing import Any

from recbole.trainer import Trainer

from pda_recbole.config import torch_reasons
from pda_recbole.models import FactorRecommender


class CoreTrainer(Trainer):
    """Validation, early stopping, checkpoints and logs stay RecBole's own."""

    def __init__(self, config: Any, model: Any) -> None:
        super().__init__(config, model)
        # RecBole picks trainers by name, so someone else's class called PDA comes here too.
        self.engine, self._core_trains = "torch", False
        if not isinstance(model, FactorRecommender):
            return
        if reasons := torch_reasons(config):
            self.logger.warning(f"Training on the slower torch path, for {', '.join(reasons)}.")
        elif type(model).calculate_loss is FactorRecommender.calculate_loss:
            self.engine, self._core_trains = model.core.details["engine"], True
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
