"""Any registered model as a RecBole model. Like RecBole's EASE, it has a single epoch."""

import io
from functools import cache
from typing import Any, ClassVar

import numpy as np
import torch
from recbole.utils import InputType, ModelType
from torch import Tensor, nn

from pda_plugins.adapter import Array, InputError, Interactions, Recommender, load, pair_places
from pda_recbole.base import NO_SCORE, CoreRecommender
from pda_recbole.dataset import no_times
from pda_recbole.offers import keys_of, offered


class FittedAtOnce(CoreRecommender):
    """The core fits and scores. A checkpoint holds its model file, and `chosen`, what it chose."""

    input_type, type = InputType.POINTWISE, ModelType.TRADITIONAL
    pda_fits_at_once = True
    pda_reads_ratings = True
    other_parameter_name: ClassVar[list[str]] = ["chosen", "model_file"]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        if {name.lower() for name in config["metrics"]} & {"rmse", "mae"}:
            raise InputError(f"In RecBole, {config['model']} only ranks. pda compare gives RMSE.")
        self.chosen: dict[str, Any] | None = None
        self.unused = nn.Parameter(torch.zeros(1))  # RecBole's optimiser needs one
        self._keys = keys_of(self.pda_core_class, config.final_config_dict)
        self._no_times = str(no_times(dataset, config["model"]))
        self._is_repeatable = config["repeatable"]
        self._user_codes = _codes_by_id(self._users, self.n_users)
        self._item_codes = _codes_by_id(self._items, self.n_items)

    def learn(self, validation: Interactions | None) -> None:
        try:
            self.core = self.core.unfitted().fit(self.log, validation)
        except InputError as error:  # the core's remedies are not RecBole's
            if self.log.timestamps is None and "needs timestamps" in str(error):
                raise InputError(self._no_times) from error
            if self.log.ratings is None and self.core.predicts_ratings:
                raise InputError(
                    f"{type(self).__name__} predicts ratings, and none were loaded. Add them to "
                    "the .inter file and to load_col, or name yours in RATING_FIELD. UserKNN "
                    "needs none with feedback: implicit."
                ) from error
            raise
        chosen = self.core.chosen_options()
        self.chosen = {self._keys.get(name, name): value for name, value in chosen.items()}

    def calculate_loss(self, interaction: Any) -> Tensor:
        """Only a trainer other than ours calls this, and it passes no validation rows."""
        if self.chosen is None:
            self.learn(None)
        return torch.zeros(1, requires_grad=True)

    @property
    def model_file(self) -> bytes | None:
        if not self.core.is_fitted:
            return None
        file = io.BytesIO()
        self.core.save(file)
        return file.getvalue()

    @model_file.setter
    def model_file(self, content: bytes | None) -> None:
        if content is None:
            return
        core = load(io.BytesIO(content))
        if not core.train.has_pairs_of(self.log.distinct):
            raise InputError(
                "The checkpoint was trained on other rows than this run has. Use the data, the "
                "split and the seed of the run that saved it."
            )
        self.core = core

    @property
    def _hides_seen(self) -> bool:
        """Unless `repeatable`, RecBole hides a user's seen items except those that come again.

        A model for repeats would put just those first, and so be handed the test rows.
        """
        return self.core.record.task.repeats and not self._is_repeatable

    def _new_user_scores(self) -> Array:
        expected = self.core.expected_popularity()
        return self.log.item_counts if expected is None else expected

    def full_sort_predict(self, interaction: Any) -> Tensor:
        """In double precision, since decayed counts can be too small for single."""
        users = interaction[self.USER_ID]
        if not self.core.is_fitted:  # run_recbole counts operations before it trains
            return torch.zeros(len(users) * self.n_items, device=users.device)
        codes, log = self._user_codes[users.cpu().numpy()], self.log
        known = np.flatnonzero(codes >= 0)
        scores = np.full((len(codes), log.n_items + 1), NO_SCORE)  # the spare column is for -1
        scores[codes < 0, :-1] = self._new_user_scores()
        if len(known):
            scores[known, :-1] = self.core.score(log.user_ids[codes[known]])
        if self._hides_seen:
            seen = log.by_user
            for row, code in zip(known, codes[known], strict=True):
                scores[row, seen.items[seen.starts[code] : seen.starts[code + 1]]] = NO_SCORE
        return _as_tensor(scores.take(self._item_codes, axis=1), users.device).view(-1)

    def predict(self, interaction: Any) -> Tensor:
        user_ids, item_ids = interaction[self.USER_ID], interaction[self.ITEM_ID]
        if not self.core.is_fitted:
            return torch.zeros(len(user_ids), device=user_ids.device)
        users = self._user_codes[user_ids.cpu().numpy()]
        items = self._item_codes[item_ids.cpu().numpy()]
        scores = np.where(items >= 0, self._new_user_scores()[items], NO_SCORE).astype(float)
        known = np.flatnonzero((users >= 0) & (items >= 0))
        if len(known):
            scores[known] = self.core.score_pairs(users[known], items[known])
        if len(known) and self._hides_seen:
            pairs = Interactions(users[known], items[known], self.log.user_ids, self.log.item_ids)
            scores[known[pair_places(self.log, pairs)[1]]] = NO_SCORE
        return _as_tensor(scores, user_ids.device).float()


def _codes_by_id(ids: Tensor, n_ids: int) -> Array:
    """The core's code for each of RecBole's ids; -1 where training lacks it."""
    codes = np.full(n_ids, -1, np.int32)
    codes[ids.numpy()] = np.arange(len(ids))
    return codes


def _as_tensor(scores: Array, device: torch.device) -> Tensor:
    scores[np.isnan(scores)] = NO_SCORE  # torch would rank NaN first
    return torch.from_numpy(scores).to(device)


@cache
def _generic_class(name: str, core: type[Recommender]) -> type[FittedAtOnce]:
    members = {"pda_core_class": core, "__doc__": core.__doc__, "__module__": __name__}
    return type(name, (FittedAtOnce,), members)


def __getattr__(name: str) -> type[FittedAtOnce]:
    """Each registered model's class is made on demand, as when a checkpoint's pickle names it."""
    offer = None if name.startswith("_") else offered().get(name)
    if offer is None:
        raise AttributeError(f"No installed plugin of pda-plugins registers a model {name!r}.")
    return _generic_class(name, offer.core_class)
