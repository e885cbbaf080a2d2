"""RecBole's trainer, with the fused kernel as its epoch."""

from typing import Any

from recbole.trainer import Trainer

from pda_recbole.config import torch_reasons
from pda_recbole.models import FactorRecommender


class FusedTrainer(Trainer):
    """Validation, early stopping, checkpoints and logs stay RecBole's own."""

    def __init__(self, config: Any, model: Any) -> None:
        super().__init__(config, model)
        # RecBole picks trainers by name, so someone else's class called PDA comes here too.
        self.engine = "torch"
        if isinstance(model, FactorRecommender):
            if reasons := torch_reasons(config):
                self.logger.warning(f"Training on the slower torch path, for {', '.join(reasons)}.")
            else:
                self.engine = "fused"
                self.logger.info("Training on the fused kernel of pda-plugins.")

    def _train_epoch(
        self, train_data: Any, epoch_idx: int, loss_func: Any = None, show_progress: bool = False
    ) -> Any:
        has_own_loss = type(self.model).calculate_loss is not FactorRecommender.calculate_loss
        if self.engine == "fused" and loss_func is None and not has_own_loss:
            return self.model.train_fused(epoch_idx + 1)
        return super()._train_epoch(train_data, epoch_idx, loss_func, show_progress)
