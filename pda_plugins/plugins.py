"""The plugin hooks, and the registry of what they supply.

Our own models, metrics, forecasts and adapters register here as any other package does: through a
module named in the entry-point group `pda_plugins`.
"""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pluggy

from pda_plugins.data.errors import InputError, unknown_name

if TYPE_CHECKING:
    from pda_plugins.evaluation.metric import Metric
    from pda_plugins.models.contract.framework import Framework
    from pda_plugins.models.contract.recommender import Recommender
    from pda_plugins.models.families.factor_options import Backbone
    from pda_plugins.popularity.forecasts import Forecast

GROUP = "pda_plugins"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


class Hooks:
    """Each hook returns a mapping from the name that users type to the thing itself."""

    @hookspec
    def pda_models(self) -> "Mapping[str, type[Recommender]] | None":
        """Recommender classes."""

    @hookspec
    def pda_metrics(self) -> "Mapping[str, Metric] | None":
        """Metrics, which every evaluation then computes."""

    @hookspec
    def pda_forecasts(self) -> "Mapping[str, Forecast] | None":
        """Popularity forecasts, for PDA's `forecast` option."""

    @hookspec
    def pda_backbones(self) -> "Mapping[str, Backbone] | None":
        """Makers of torch modules, for the `backbone` option."""

    @hookspec
    def pda_frameworks(self) -> "Mapping[str, Framework] | None":
        """Frameworks, whose models are named `framework:Model`."""


@cache
def manager() -> pluggy.PluginManager:
    """The plugin manager. `manager().register(module)` adds a plugin that is not installed."""
    plugins = pluggy.PluginManager(GROUP)
    plugins.add_hookspecs(Hooks)
    plugins.load_setuptools_entrypoints(GROUP)
    return plugins


def packages() -> list[str]:
    """The installed packages that supply plugins."""
    return sorted({package.project_name for _, package in manager().list_plugin_distinfo()})


def registered(kind: str) -> dict[str, Any]:
    """Everything of one kind ("model", "metric", "forecast" and so on), by name."""
    found: dict[str, Any] = {}
    for supplied in reversed(getattr(manager().hook, f"pda_{kind}s")()):
        taken = sorted(supplied.keys() & found.keys())
        if taken:
            raise InputError(f"Two plugins register a {kind} named {taken[0]!r}. Uninstall one.")
        found.update(supplied)
    return found


def lookup(kind: str, name: str) -> Any:
    known = registered(kind)
    if name not in known:
        raise unknown_name(kind, name, known)
    return known[name]
