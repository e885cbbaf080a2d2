"""AutoPDA as a RecBole model."""

from typing import Any

from pda_plugins.adapter import lookup
from pda_recbole.dataset import no_times
from pda_recbole.generic import FittedAtOnce


class AutoPDA(FittedAtOnce):
    """It refuses a data set without timestamps at once, and not only when it is trained."""

    pda_core_class = lookup("model", "AutoPDA")
    pda_reads_ratings = False

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        if self.log.timestamps is None:
            raise no_times(dataset, config["model"], "PDG is the variant that needs none.")
