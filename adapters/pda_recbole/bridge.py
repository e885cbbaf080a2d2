"""`recbole:Name`: any general RecBole model as one of our recommenders."""

import pkgutil
from typing import Any

import numpy as np
from recbole.model import general_recommender
from recbole.utils import get_model, get_trainer

from pda_plugins.adapter import (
    VALIDATION_K,
    InputError,
    Interactions,
    Recommender,
    Validator,
    epoch_bar,
    unknown_name,
)
from pda_recbole.building import build_core, core_class, fits_at_once
from pda_recbole.corrected import CORRECTED
from pda_recbole.factors import OWN_SIZE, factors_of
from pda_recbole.memory import LogDataset, training_loader
from pda_recbole.offers import INNER, WRAPPED, keys_of, offered
from pda_recbole.sandbox import sandbox
from pda_recbole.scoring import RecBoleScores
from pda_recbole.settings import has_epochs, make_config, only_pretrains, recorded_keys, stops_early

_DENSE = {"EASE": ("items", 32), "ADMMSLIM": ("items", 44)}  # bytes for each cell
_DRAW_NOTHING = ("AsymKNN", "EASE", "ItemKNN", "Pop")
_OUR_NAMES = {"seed": "seed", "threads": "threads", "show_progress": "progress"}


def build(name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    if "model" in options and name in offered() and offered()[name].wraps:
        options = _with_wrapped_keys(name, options)
    return RecBoleModel(name, options, **shared)


def _with_wrapped_keys(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options of `recbole:Adjusted(PD(gamma=0.1))`, as the keys of a RecBole config."""
    settings = dict(options)
    inner = settings.pop("model")
    if not isinstance(inner, tuple) or inner.framework is not None:  # type: ignore[attr-defined]
        raise InputError(f"To wrap a framework's model, write '{name}(recbole:BPR)'.")
    _, settings[WRAPPED], inner_options = inner
    keys = keys_of(offered()[name].core_class, settings)
    return {keys.get(INNER + n, n): value for n, value in inner_options.items()} | settings


class RecBoleModel(RecBoleScores):
    """RecBole builds and trains the model; the core validates it, and ranks by its scores."""

    def __init__(
        self, name: str, settings: dict[str, Any], factors: int = 64, **options: Any
    ) -> None:
        own = {ours: settings[key] for key, ours in _OUR_NAMES.items() if key in settings}
        super().__init__(**options | own)
        self._name, self._model = name, _model_class(name)
        self.personalised = name not in ("Pop", "Random")
        self.depends_on_seed = name not in _DRAW_NOTHING
        settings = self.keep_recipe(name, settings, factors)
        self._config = config = make_config(self._model, settings, factors, self.options)
        core = core_class(config)
        if core is not None:
            vars(self)["option_names"] = keys_of(core, config.final_config_dict)
            vars(self)["scores_as_core"] = fits_at_once(config)
            self.use_core(build_core(config, f"recbole:{name}"))
        if not fits_at_once(config):
            self.uses_validation = stops_early(config)

    def effective_options(self) -> dict[str, Any]:
        return {key: self._config[key] for key in recorded_keys(self._config)}

    def chosen_options(self) -> dict[str, Any]:
        if fits_at_once(self._config):
            return super().chosen_options()
        if self.record.best_epoch and not only_pretrains(self._config):
            return {"epochs": self.record.best_epoch}
        return {}

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        if self._name in _DENSE:
            self.check_dense(f"recbole:{self._name}", *_DENSE[self._name])
        try:
            with sandbox(self._config, self.options.threads):
                self._run_trainer(validation)
        except ModuleNotFoundError as error:  # some models import a package only as they train
            raise InputError(f"recbole:{self._name} needs another package: {error}") from error
        self.record.factors = factors_of(self._config)
        self.record.notes = (*self.record.notes, *self._notes())

    def _run_trainer(self, validation: Interactions | None) -> None:
        config = self._config
        dataset = LogDataset(config, self.log_with_task)
        if fits_at_once(config):  # RecBole's trainer would only pass the validation rows on
            network = self._model(config, dataset).to(config["device"])
            network.learn(validation)
            self.use(network, dataset)
            return
        loader = training_loader(config, dataset)
        self.use(self._model(config, dataset).to(config["device"]), dataset)
        self.uses_validation = stops_early(config)
        trainer = get_trainer(config["MODEL_TYPE"], self._name)(config, self._network)
        validator = None if validation is None else Validator(self, validation)
        max_epochs = config["pretrain_epochs"] if only_pretrains(config) else trainer.epochs
        with epoch_bar(f"recbole:{self._name}", max_epochs, self.options.progress) as advance:

            def validate(*_: Any, **__: Any) -> tuple[float, dict[str, float]]:
                recall = validator.recall() if validator else np.nan
                advance(f"Recall@{VALIDATION_K} {recall:.4f}")
                return recall, {f"recall@{VALIDATION_K}": recall}

            trainer._valid_epoch = validate
            trainer.fit(loader, validator, verbose=False, saved=validator is not None)
        best_epoch = epochs = len(trainer.train_loss_dict)
        if trainer.best_valid_result is not None:  # a pre-training stage never validates
            trainer.resume_checkpoint(trainer.saved_model_file)
            best_epoch = trainer.start_epoch
            self.record.validation_recall = trainer.best_valid_score
        self.record.engine = getattr(trainer, "engine", "recbole")
        if has_epochs(self._model):
            record = self.record
            record.max_epochs, record.epochs, record.best_epoch = max_epochs, epochs, best_epoch

    def _notes(self) -> list[str]:
        """What a reader of the comparison must know about this model."""
        config, name, notes = self._config, f"recbole:{self._name}", []
        if self._name in OWN_SIZE:
            key = OWN_SIZE[self._name]
            notes.append(f"{name} does not take the shared factors: its {key} is {config[key]}.")
        if self._name == "Pop":
            notes.append(f"{name} counts an item's users here; inside RecBole it counts batches.")
        if only_pretrains(config):
            notes.append(
                f"{name} ran only its stage {config['train_stage']}, with no early stopping, "
                "so it is not the full model."
            )
        if has_epochs(self._model) and self.record.engine != "fused":
            if config["device"].type == "cuda":
                notes.append(f"{name} trained on a GPU, where one seed may give several results.")
            elif not config["reproducibility"]:
                notes.append(f"{name} has reproducibility off: one seed may give several results.")
        return notes


def _model_class(name: str) -> type[Any]:
    general = [module.name for module in pkgutil.iter_modules(general_recommender.__path__)]
    try:
        if name.lower() in general or name in offered():
            return CORRECTED.get(name) or get_model(name)
    except ImportError as error:
        raise InputError(f"recbole:{name} needs another package: {error}") from error
    except AttributeError:
        pass  # the right name in the wrong case
    spelled = [n for n, value in vars(general_recommender).items() if isinstance(value, type)]
    raise unknown_name("general RecBole model", name, [*spelled, *offered()])
