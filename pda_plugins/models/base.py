"""The contract that every model follows."""

import copy
import logging
from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from pda_plugins import plugins
from pda_plugins.data.arrays import Array, Rows, run_starts
from pda_plugins.data.errors import InputError, check_choice, examples
from pda_plugins.data.ids import as_ids, find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_k, check_memory
from pda_plugins.data.reading import Data, read_columns, read_interactions
from pda_plugins.data.writing import replacing
from pda_plugins.models import storage
from pda_plugins.models.options import Options

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

logger = logging.getLogger(__name__)


class Recommender(ABC):
    """A new model supplies `score`, and `learn` if it has something to learn.

    Hiding seen items, breaking ties, taking the top k, saving and loading are done here. `details`
    holds facts about the last fit, such as the epochs that it ran.
    """

    options_class: ClassVar[type[Options]] = Options
    adjustable: ClassVar[tuple[str, ...]] = ()  # options that can change without retraining
    tunes_itself: ClassVar[bool] = False  # whether it holds out its own rows when given none
    personalised: bool = True
    depends_on_seed: bool = True  # whether another seed can give another fit
    options: Any

    def __init__(self, **options: Any) -> None:
        self.options = self.options_class.parse(type(self).__name__, options)
        self.details: dict[str, Any] = {}
        self._train: Interactions | None = None

    @property
    def predicts_ratings(self) -> bool:
        """Whether scores are ratings, so that RMSE means something."""
        return False

    @property
    def tie_width(self) -> float:
        """Predicted ratings that agree to 1e-7 are tied, so that rounding does not rank them."""
        return 1e-7 if self.predicts_ratings else 0.0

    def __repr__(self) -> str:
        fields = self.options_class.model_fields
        changed = {n: v for n, v in self.options.model_dump().items() if v != fields[n].default}
        return f"{type(self).__name__}({', '.join(f'{n}={v!r:.40}' for n, v in changed.items())})"

    def learn(self, train: Interactions, validation: Interactions | None) -> None:  # noqa: B027
        """Fit to the distinct training pairs. Validation rows may only choose among options."""

    @abstractmethod
    def score(self, users: Any, items: Any = None) -> Array:
        """A users x items block of scores; higher is better, and NaN is no score.

        Without `items`, the columns are `self.train.item_ids`.
        """

    def fit(self, train: Data, validation: Data | None = None) -> Self:
        """Learn from `train`, in which a repeated pair counts once, and return the model."""
        self.attach(read_interactions(train))
        try:
            self.learn(self.train, None if validation is None else read_interactions(validation))
        except BaseException:
            self._train = None  # a half-trained model must not recommend
            raise
        return self

    def attach(self, log: Interactions) -> None:
        """Take the log as the training data, without learning from it yet."""
        self._train = log.distinct
        self.details = {"repeated_rows": len(log) - len(self._train)}
        if len(self._train) < len(log):
            logger.info("%s repeated user-item rows count once.", self.details["repeated_rows"])

    def effective_options(self) -> dict[str, Any]:
        """Every option that can change the result, defaults included, for the record."""
        return self.options.model_dump(exclude={"threads", "progress"})

    def adjusted(self, **options: Any) -> Self:
        """A fitted model with other values of `adjustable` options, sharing what was learned."""
        if not options:
            return self
        name = type(self).__name__
        checked = self.options_class.parse(name, dict(self.options) | options)
        for option in options.keys() - set(self.adjustable):
            raise InputError(f"{option} cannot change without retraining.")
        model = copy.copy(self)
        model.options = checked
        model.details = {n: v for n, v in self.details.items() if n != "validation_recall"}
        return model

    def chosen_options(self) -> dict[str, Any]:
        """What the validation rows chose, as options that give the same choice without them."""
        return {}

    @property
    def is_fitted(self) -> bool:
        return self._train is not None

    @property
    def train(self) -> Interactions:
        """The distinct pairs that the model was fitted on."""
        if self._train is None:
            raise InputError(f"{type(self).__name__} is not fitted yet. Call fit first.")
        return self._train

    def was_fitted_on(self, pairs: Interactions) -> bool:
        """Whether these distinct pairs are the training pairs, with their ratings and times."""
        train = self.train
        return pairs is train or (
            train.has_pairs_of(pairs)
            and np.array_equal(train.ratings, pairs.ratings)  # type: ignore[arg-type]
            and np.array_equal(train.timestamps, pairs.timestamps)  # type: ignore[arg-type]
        )

    def user_codes(self, users: Any) -> Array:
        """Positions in `self.train.user_ids`. An unknown user is an error."""
        return _codes(self.train.user_ids, users, "users")

    def item_codes(self, items: Any = None) -> Array:
        """Positions in `self.train.item_ids`; all of them for None. An unknown item is an error."""
        if items is None:
            return np.arange(self.train.n_items, dtype=np.int32)
        return _codes(self.train.item_ids, items, "items")

    def block_codes(self, users: Any, items: Any = None) -> tuple[Array, Array]:
        """The codes of the arguments of `score`, if such a block fits into memory."""
        rows, columns = self.user_codes(users), self.item_codes(items)
        job = f"A block of {len(rows):,} x {len(columns):,} scores"
        check_memory(12 * len(rows) * len(columns), job, "Score fewer users, or use recommend.")
        return rows, columns

    def recommend(
        self,
        users: Any = None,
        k: int = 20,
        items: Any = None,
        exclude_seen: bool = True,
        unknown: str = "error",
        *,
        exclude: Data | None = None,
        ties: str = "random",
    ) -> pd.DataFrame:
        """The top `k` of `items` for each user (all, by default), as user, item, rank and score.

        `unknown` decides about users that training lacks: "error", "skip", or "popular" for the
        most popular items. Unknown `items` are an error under "error" and skipped otherwise.
        `exclude` holds more pairs to hide, such as validation rows at test time. Ties are broken
        at random for each user, by the seed, or with `ties="id"` towards the smallest id.
        `attrs["cut_in_tie"]` of the result is the share of lists that end inside a tie.
        """
        from pda_plugins.models.lists import make_lists

        check_k(k)
        check_choice("unknown", unknown, ("error", "skip", "popular"))
        check_choice("ties", ties, ("random", "id"))
        train = self.train
        asked = train.user_ids if users is None else as_ids(users).unique()
        if unknown == "error":
            _codes(train.user_ids, asked, "users", " Pass unknown='skip' or unknown='popular'.")
        lenient = items is not None and unknown != "error"
        candidates = np.unique(find(train.item_ids, items) if lenient else self.item_codes(items))
        return make_lists(
            self,
            asked,
            candidates[candidates >= 0],
            k,
            train.by_user if exclude_seen else Rows.empty(train.n_users),
            None if exclude is None else read_interactions(exclude),
            tie_seed=self.options.seed if ties == "random" else None,
            fall_back=unknown == "popular",
        )

    def rank(self, request: "Request") -> "Ranking":
        """The top k by `score`. A model overrides this only if it knows a faster way."""
        from pda_plugins.engine.topk import rank_scores

        train = self.train
        everything = len(request.candidates) == train.n_items
        items = None if everything else train.item_ids[request.candidates]
        return rank_scores(
            request, lambda users: self.score(train.user_ids[users], items), self.tie_width
        )

    def predict(self, pairs: Data) -> Array:
        """The score of each row's user and item; NaN where there is none, or either is unknown."""
        if not isinstance(pairs, Interactions):  # its other columns, such as ratings, may have gaps
            pairs = pd.DataFrame(
                read_columns(pairs, {"user": None, "item": None}, lambda _: ("user", "item"))[0]
            )
        rows = read_interactions(pairs)
        users = find(self.train.user_ids, rows.user_ids)[rows.users]
        items = find(self.train.item_ids, rows.item_ids)[rows.items]
        known, predictions = (users >= 0) & (items >= 0), np.full(len(rows), np.nan)
        if known.any():
            predictions[known] = self.score_pairs(users[known], items[known])
        return predictions

    def score_pairs(self, users: Array, items: Array) -> Array:
        """Scores of pairs of codes, picked from blocks of `score`."""
        from pda_plugins.engine.topk import BLOCK_SCORES

        order = np.argsort(users, kind="stable")
        per_block, scores = max(BLOCK_SCORES // self.train.n_items, 1), np.empty(len(users))
        for rows in np.split(order, run_starts(users[order])[per_block::per_block]):
            asked, places = np.unique(users[rows], return_inverse=True)
            scores[rows] = self.score(self.train.user_ids[asked])[places, items[rows]]
        return scores

    def save(self, file: str | PathLike[str] | IO[bytes]) -> None:
        """Write the options, the training pairs and every public attribute. `load` reads them.

        A new file is for its owner alone, since it holds the log. Only a model file is replaced.
        """
        names = [name for name, cls in plugins.registered("model").items() if cls is type(self)]
        if not names:
            raise InputError(
                f"{type(self).__name__} cannot be saved: no plugin registers it, so it could not "
                "be loaded. A framework's own model is saved by that framework."
            )
        stored = storage.Stored(names[0], self.options.model_dump(), self.train, self.state())
        if isinstance(file, str | PathLike):
            storage.check_target(Path(file))
            with replacing(Path(file), private=True) as partial, partial.open("wb") as opened:
                storage.write(opened, stored)
        else:
            storage.write(file, stored)

    def state(self) -> dict[str, Any]:
        """What `save` stores beside the options and the training pairs."""
        return {n: v for n, v in vars(self).items() if n != "options" and not n.startswith("_")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def load(file: str | PathLike[str] | IO[bytes]) -> Recommender:
    """Read a model that `Recommender.save` wrote. Nothing in the file is executed."""
    stored = storage.read(Path(file) if isinstance(file, str | PathLike) else file)
    model: Recommender = plugins.lookup("model", stored.model)(**stored.options)
    model.attach(stored.train)
    model.restore(stored.state)
    return model


def _codes(known: pd.Index, wanted: Any, kind: str, remedy: str = "") -> Array:
    ids = as_ids(wanted)
    codes = find(known, ids)
    if (codes < 0).any():
        raise InputError(
            f"The training data lacks {(codes < 0).sum():,} of these {kind}: "
            f"{examples(ids[codes < 0])}.{remedy}"
        )
    return codes
