"""Our models inside RecBole, and RecBole's models inside our comparisons.

Importing this package makes RecBole know our models, metrics and split. `pda_recbole_hook.pth`
imports it whenever Python starts, so this file loads nothing but `sys`: all work waits until
RecBole itself is imported.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _RecBoleFinder:
    """Lets the usual finders load RecBole's modules, and adapts each as it is loaded."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name.partition(".")[0] != "recbole":
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is None and name.rpartition(".")[0] == "recbole.model.general_recommender":
            from pda_recbole.naming import model_spec

            return model_spec(name)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_adapt(module: "ModuleType") -> None:
            from pda_recbole import repairs, wiring

            with repairs.importable(name):
                execute(module)
            wiring.adapt(module)

        spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


def _install() -> None:
    loaded = [module for name, module in sys.modules.items() if name.partition(".")[0] == "recbole"]
    sys.meta_path.insert(0, _RecBoleFinder())
    if loaded:
        from pda_recbole import wiring

        for module in loaded:
            wiring.adapt(module)


_install()
