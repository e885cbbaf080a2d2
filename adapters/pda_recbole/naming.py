"""Answers to RecBole's search for a model, or for its trainer, by name."""

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType

from pda_recbole.offers import is_recboles_own, offered

# These have a class of their own, in this module. Every other model gets the generic one.
_MODULES = {"AutoPDA": "auto"} | dict.fromkeys(("PD", "PDA", "PDG", "BPRMF"), "models")


def model_class(name: str) -> type:
    return getattr(importlib.import_module(f"pda_recbole.{_MODULES.get(name, 'generic')}"), name)


class _ModelLoader:
    """Makes the module in which RecBole expects the models with these names."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def find_model(name: str) -> type:
            if name not in self._names:
                raise AttributeError(f"There is no model {name!r}. Write {self._names[0]!r}.")
            return model_class(name)

        vars(module)["__getattr__"] = find_model


def model_spec(module_name: str) -> ModuleSpec | None:
    """For a name such as `recbole.model.general_recommender.decaypop`, which has no file."""
    lower_name = module_name.rpartition(".")[2]
    if is_recboles_own(lower_name):
        return None
    names = [name for name in offered() if name.lower() == lower_name]
    return ModuleSpec(module_name, _ModelLoader(names)) if names else None  # type: ignore[arg-type]


def find_trainer(name: str) -> type:
    """RecBole asks `recbole.trainer` for the model's name, followed by "Trainer"."""
    model = name.removesuffix("Trainer")
    if model == name or is_recboles_own(model) or model not in offered():
        raise AttributeError(f"module 'recbole.trainer' has no attribute {name!r}")
    from pda_recbole.trainer import CoreTrainer, OneEpochTrainer

    return CoreTrainer if _MODULES.get(model) == "models" else OneEpochTrainer
