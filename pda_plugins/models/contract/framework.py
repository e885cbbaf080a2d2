"""What an adapter tells the core, so that `framework:Model` names work."""

import importlib
import importlib.util
from dataclasses import dataclass
from typing import Any

from pda_plugins.data.errors import install_command, require
from pda_plugins.models.contract.recommender import Recommender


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
