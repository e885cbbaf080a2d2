"""What an adapter tells the core, so that `framework:Model` names work."""

import importlib
import importlib.util
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pda_plugins.data.errors import InputError, install_command, require
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_memory
from pda_plugins.data.reading import Data
from pda_plugins.models.contract.recommender import Recommender


class FrameworkScores(Recommender):
    """An adapter's view of a model that its framework has already trained."""

    def fit(self, train: Data, validation: Data | None = None) -> Self:
        if type(self).learn is Recommender.learn:
            raise InputError(
                "This model was trained by its framework, so we cannot train it on other pairs. "
                "Pass the pairs that it was trained on, or name it in build_model."
            )
        return super().fit(train, validation)

    def was_fitted_on(self, pairs: Interactions) -> bool:
        """A framework may drop or round the times and ratings of rows that it trains on itself."""
        if type(self).learn is not Recommender.learn:
            return super().was_fitted_on(pairs)
        own, given = self.train.ratings, pairs.ratings
        return self.train.has_pairs_of(pairs) and (
            own is None or given is None or np.allclose(own, given)
        )

    def check_dense(self, name: str, side: str, bytes_per_cell: int) -> None:
        """Refuse a model whose square matrices of "users" or "items" do not fit into memory."""
        size = self.log.n_users if side == "users" else self.log.n_items
        job = f"{name}, with dense matrices of {size:,} x {size:,} {side},"
        remedy = "Raise min_count" + (", or use our UserKNN." if side == "users" else ".")
        check_memory(bytes_per_cell * size**2, job, remedy)


@dataclass(frozen=True)
class Framework:
    """`package` is the framework's import name, and also the extra that installs it.

    The module `bridge` is imported only when one of the framework's models is asked for. Its
    `build(name, options, shared)` returns the model as a `Recommender`; `shared` holds the seed,
    threads and factors of the comparison, which `options` override. `demo_models` are the names
    that `pda demo` shows.
    """

    package: str
    bridge: str
    demo_models: tuple[str, ...] = ()
    launcher: str = ""

    @property
    def installed(self) -> bool:
        return importlib.util.find_spec(self.package) is not None

    @property
    def install_command(self) -> str:
        return install_command(self.package)

    def require(self) -> None:
        require(self.package, "This")

    def build(self, name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
        self.require()
        return importlib.import_module(self.bridge).build(name, options, shared)

    def launch(self, arguments: list[str]) -> None:
        """Hand command-line arguments to the `main` of the module `launcher`."""
        self.require()
        importlib.import_module(self.launcher).main(arguments)
