"""The contract that every model follows."""

import copy
import logging
from abc import ABC, abstractmethod
from dataclasses import replace
from os import PathLike
from typing import IO, TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, run_starts
from pda_plugins.data.errors import InputError, check_choice, examples
from pda_plugins.data.growth import Growth, grow
from pda_plugins.data.ids import as_ids, find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_k, check_memory
from pda_plugins.data.new_rows import read_new_rows
from pda_plugins.data.reading import Data, read_columns, read_interactions
from pda_plugins.data.strays import check_continues
from pda_plugins.models.contract import storage
from pda_plugins.models.contract.exporting import Export
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.record import Details, FitRecord, Task

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request

logger = logging.getLogger(__name__)


class Recommender(ABC):
    """A new model supplies `score`, and `learn` if it has something to learn.

    Hiding seen items, breaking ties, taking the top k, updating, saving and loading are done here.
    `record` holds facts about the last fit, and `details` shows them as a dict.
    """

    options_class: ClassVar[type[Options]] = Options
    adjustable: ClassVar[tuple[str, ...]] = ()  # options that can change without retraining
    tunes_itself: ClassVar[bool] = False  # whether it holds out its own rows when given none
    uses_validation: bool = True  # whether validation rows can change its fit
    personalised: bool = True
    depends_on_seed: bool = True  # whether another seed can give another fit
    options: Any
    _log: Interactions | None = None
    _audience: Interactions | None = None

    def __init__(self, **options: Any) -> None:
        self.options = self.options_class.parse(type(self).__name__, options)
        self.record = FitRecord()

    def __init_subclass__(cls) -> None:
        # A parent's quicker ways to rank and to predict know nothing of a child's `score`.
        if _is_newer(cls, "score", than="rank"):
            cls.rank = Recommender.rank_by_score  # type: ignore[method-assign]
        if _is_newer(cls, "score", than="score_pairs"):
            cls.score_pairs = Recommender.score_pairs  # type: ignore[method-assign]

    @classmethod
    def keeps_ours(cls, method: str) -> bool:
        """Whether no class from outside this package has replaced the method."""
        return getattr(cls, method).__module__.startswith("pda_plugins.")

    @property
    def details(self) -> Details:
        return self.record.as_details()

    @property
    def score_scale(self) -> str:
        """What scores are: "any" numbers, "positive" ones that ELU' made, or the "log" of those."""
        return "any"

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

    # Fitting

    def fit(self, train: Data, validation: Data | None = None) -> Self:
        """Learn from `train`, and return the model. Validation rows only choose among options."""
        held_out = None if validation is None else read_interactions(validation)
        self.attach(read_interactions(train), held_out)
        try:
            self.learn(self.train, held_out)
        except BaseException:
            self._log = None  # a half-trained model must not recommend
            raise
        return self

    def attach(self, log: Interactions, validation: Interactions | None = None) -> None:
        """Take the log as the training data, and settle the task, without learning yet."""
        self._log, self._audience = log.ordered, None
        n_repeats = len(log) - len(log.distinct)
        self.record = FitRecord(Task.of(log, validation, self.options), n_repeats)
        if n_repeats and self.personalised:
            logger.info("%s rows repeat a user-item pair.", f"{n_repeats:,}")

    def unfitted(self, **options: Any) -> Self:
        """A model to fit anew, with these options on top of its own. This one stays as it is."""
        merged = dict(self.options) | options
        if type(self).__init__ is Recommender.__init__:
            return type(self)(**merged)
        # Only the class knows what else its constructor was given.
        shared = {} if self._log is None else {id(self._log): None, id(self.train): self.train}
        model = copy.deepcopy(self, shared)
        model.options = self.options_class.parse(type(self).__name__, merged)
        return model

    def shallow_copy(self) -> Self:
        """A fitted model that shares what was learned, with a record of its own."""
        self.check_fitted()
        model = copy.copy(self)
        model.record = replace(self.record)
        return model

    # Options

    def effective_options(self) -> dict[str, Any]:
        """Every option that can change the result, defaults included, for the record."""
        return self.options.model_dump(exclude={"threads", "progress"})

    def adjusted(self, **options: Any) -> Self:
        """A fitted model with other values of `adjustable` options, sharing what was learned."""
        if not options:
            return self
        checked = self.options_class.parse(type(self).__name__, dict(self.options) | options)
        fixed = [name for name in options if name not in self.adjustable]
        if fixed:
            raise InputError(f"{fixed[0]} cannot change without retraining.")
        model = self.shallow_copy()
        model.options, model.record.validation_recall = checked, None
        return model

    def setting(self, name: str, default: Any = None) -> Any:
        """An option's value or, where it was left open, what held-out rows chose."""
        given = getattr(self.options, name)
        return self.record.chosen.get(name, default) if given in (None, "auto") else given

    def chosen_options(self) -> dict[str, Any]:
        """What the validation rows chose, as options that give the same model without them."""
        return {name: self.setting(name) for name in self.record.chosen}

    # Keeping up

    def update(self, new_rows: Data) -> Self:
        """A new model that also knows these rows, their users and their items.

        This one stays usable. Rows that it has already, by their timestamps, count once. A model
        that cannot take rows in cheaply is fitted again, with the options that it chose before.
        """
        if isinstance(new_rows, pd.DataFrame) and new_rows.empty:
            return self.shallow_copy()
        growth = self.growth_by(new_rows)
        if len(growth.rows) or self.record.unlearned_rows:
            return self.after(growth)
        model = self.shallow_copy()
        model._log = growth.log  # which may know of more disliked items
        return model

    def growth_by(self, new_rows: Data) -> Growth:
        rows = read_new_rows(new_rows, self.log)
        if self.uses_ratings and self.log.ratings is not None and rows.ratings is None:
            raise InputError(
                "The model learned from ratings, and the new rows have none. Add them."
            )
        growth = grow(self.log, rows)
        if self.log.timestamps is not None and growth.rows.timestamps is not None:
            check_continues(self.log.timestamps, growth.rows.timestamps)
        return growth

    @property
    def uses_ratings(self) -> bool:
        return True

    @property
    def updates_cheaply(self) -> bool:
        return False

    def after(self, growth: Growth) -> Self:
        """The model for the grown log."""
        return self.refitted(growth.log)

    def refitted(self, log: Interactions) -> Self:
        """A model with the same task and the same choices, fitted anew on this log."""
        return self.unfitted(**self.chosen_options()).fit(self.record.task.told_by(log))

    def serving(self, visitors: Interactions) -> "Recommender":
        """A model whose audience is these visitors, given as rows in this model's item codes."""
        from pda_plugins.models.contract.visitors import StandIns

        return StandIns.of(self, visitors)

    def with_audience(self, visitors: Interactions) -> Self:
        model = self.shallow_copy()
        model._audience = visitors
        return model

    def expected_popularity(self) -> Array | None:
        """The model's own forecast for each item, if it has one, which serves unknown users."""
        return None

    # What it knows

    @property
    def is_fitted(self) -> bool:
        return self._log is not None

    def check_fitted(self) -> None:
        self.log  # noqa: B018  (which refuses a model that is not)

    @property
    def log(self) -> Interactions:
        """Every row that the model has been given, repeats included."""
        if self._log is None:
            raise InputError(f"{type(self).__name__} is not fitted yet. Call fit first.")
        return self._log

    @property
    def train(self) -> Interactions:
        """The distinct pairs of the log."""
        return self.log.distinct

    @property
    def audience(self) -> Interactions:
        """The rows of the people whom it can score: its log, unless it is serving visitors."""
        return self.log if self._audience is None else self._audience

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
        return _codes(self.audience.user_ids, users, "users")

    def item_codes(self, items: Any = None) -> Array:
        """Positions in `self.train.item_ids`; all of them for None. An unknown item is an error."""
        if items is None:
            return np.arange(self.log.n_items, dtype=np.int32)
        return _codes(self.log.item_ids, items, "items")

    def block_codes(self, users: Any, items: Any = None) -> tuple[Array, Array]:
        """The codes of the arguments of `score`, if such a block fits into memory."""
        rows, columns = self.user_codes(users), self.item_codes(items)
        job = f"A block of {len(rows):,} x {len(columns):,} scores"
        check_memory(12 * len(rows) * len(columns), job, "Score fewer users, or use recommend.")
        return rows, columns

    # Lists and scores

    def recommend(
        self,
        users: Any = None,
        k: int = 20,
        items: Any = None,
        exclude_seen: bool | None = None,
        unknown: str = "error",
        *,
        history: Data | None = None,
        exclude: Data | None = None,
        exclude_items: Any = None,
        ties: str = "random",
    ) -> pd.DataFrame:
        """The top `k` of `items` for each user (all, by default), as user, item, rank and score.

        `history` has rows of user and item. Its users are then served by those rows alone, and the
        model need not know them. Seen items are hidden, unless the model is for `repeats`.
        `exclude` holds more pairs to hide, and `exclude_items` items that nobody is to get.

        `unknown` decides about users that the model lacks: "error", "skip", or "popular" for the
        items that it expects to be most popular. Unknown `items` are an error under "error" and
        skipped otherwise. Ties are broken at random for each user, by the seed, or with
        `ties="id"` towards the smallest id. `attrs["cut_in_tie"]` of the result is the share of
        lists that end inside a tie.
        """
        from pda_plugins.models.contract.lists import candidates_of, make_lists

        check_k(k)
        check_choice("unknown", unknown, ("error", "skip", "popular"))
        check_choice("ties", ties, ("random", "id"))
        model = self if history is None else self.for_history(history)
        known_users = model.audience.user_ids
        asked = known_users if users is None else as_ids(users).unique()
        if unknown == "error" and users is not None:
            holder = "The training data" if history is None else "The history"
            _codes(
                known_users, asked, "users", " Pass unknown='skip' or unknown='popular'.", holder
            )
        return make_lists(
            model,
            asked,
            candidates_of(self, items, exclude_items, is_strict=unknown == "error"),
            k,
            not self.record.task.repeats if exclude_seen is None else exclude_seen,
            None if exclude is None else read_interactions(exclude),
            ties,
            fall_back=unknown == "popular",
        )

    def for_history(self, history: Data) -> "Recommender":
        """A model that scores the users of these rows by these rows, and no other users."""
        from pda_plugins.models.contract.visitors import in_catalogue

        return self.serving(in_catalogue(read_new_rows(history, self.log), self.log.item_ids))

    def rank_by_score(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.topk import rank_scores

        user_ids, item_ids = self.audience.user_ids, self.log.item_ids
        items = None if len(request.candidates) == len(item_ids) else item_ids[request.candidates]
        return rank_scores(
            request, lambda users: self.score(user_ids[users], items), self.tie_width
        )

    def rank(self, request: "Request") -> "Ranking":
        """The top k by `score`. A model overrides this only if it knows a faster way."""
        return self.rank_by_score(request)

    def rank_strangers(self, request: "Request", user_ids: pd.Index) -> "Ranking":
        """The top k for users of whom nothing is known but their ids."""
        from pda_plugins.engine.topk import rank_shared

        expected = self.expected_popularity()
        return rank_shared(request, self.log.item_counts if expected is None else expected)

    def predict(self, pairs: Data) -> Array:
        """The score of each row's user and item; NaN where there is none, or either is unknown."""
        if not isinstance(pairs, Interactions):  # its other columns, such as ratings, may have gaps
            pairs = pd.DataFrame(
                read_columns(pairs, {"user": None, "item": None}, lambda _: ("user", "item"))[0]
            )
        rows = read_interactions(pairs)
        users = find(self.audience.user_ids, rows.user_ids)[rows.users]
        items = find(self.log.item_ids, rows.item_ids)[rows.items]
        known, predictions = (users >= 0) & (items >= 0), np.full(len(rows), np.nan)
        if known.any():
            predictions[known] = self.score_pairs(users[known], items[known])
        return predictions

    def score_pairs(self, users: Array, items: Array) -> Array:
        """Scores of pairs of codes, picked from blocks of `score`."""
        from pda_plugins.engine.topk import BLOCK_SCORES

        order = np.argsort(users, kind="stable")
        per_block, scores = max(BLOCK_SCORES // self.log.n_items, 1), np.empty(len(users))
        for rows in np.split(order, run_starts(users[order])[per_block::per_block]):
            asked, places = np.unique(users[rows], return_inverse=True)
            scores[rows] = self.score(self.audience.user_ids[asked])[places, items[rows]]
        return scores

    # Leaving the process

    def export(self) -> Export:
        """Vectors whose plain dot product ranks as the model does, for an index."""
        self.check_fitted()
        raise InputError(
            f"{type(self).__name__} does not rank by a dot product, so it has no vectors to export."
        )

    def exported(self, users: Array, items: Array, new_user: Array, left_out: list[str]) -> Export:
        if not self.record.task.repeats:
            left_out = [*left_out, "The vectors do not hide the items that a user has had."]
        log = self.log
        return Export(log.user_ids, users, log.item_ids, items, new_user, tuple(left_out))

    def save(self, file: str | PathLike[str] | IO[bytes]) -> None:
        """Write the options, the log and every public attribute. `load` reads them.

        A new file is for its owner alone, since it holds the log. Only a model file is replaced.
        """
        storage.save(self, file)

    def state(self) -> dict[str, Any]:
        """What `save` stores beside the options, the record and the log."""
        own = vars(self).items()
        return {n: v for n, v in own if n not in ("options", "record") and not n.startswith("_")}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def _is_newer(cls: type, method: str, than: str) -> bool:
    """Whether a subclass has replaced one method since the other was written."""
    first = next(own for own in cls.__mro__ if method in vars(own) or than in vars(own))
    return than not in vars(first)


def _codes(
    known: pd.Index, wanted: Any, kind: str, remedy: str = "", holder: str = "The training data"
) -> Array:
    ids = as_ids(wanted)
    codes = find(known, ids)
    if (codes < 0).any():
        raise InputError(
            f"{holder} lacks {(codes < 0).sum():,} of these {kind}: "
            f"{examples(ids[codes < 0])}.{remedy}"
        )
    return codes
