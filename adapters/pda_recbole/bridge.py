"""`recbole:Name`: any general RecBole model as one of our recommenders."""

import contextlib
import pkgutil
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from recbole.model import general_recommender
from recbole.utils import ModelType, get_model, get_trainer, init_seed
from recbole.utils.argument_list import dataset_arguments, evaluation_arguments, training_arguments

from pda_plugins import InputError, Interactions, Recommender
from pda_plugins.data.errors import unknown_name
from pda_plugins.models.neural.threads import torch_threads
from pda_plugins.models.progress import epoch_bar
from pda_plugins.models.validation import VALIDATION_K, Validator
from pda_recbole.config import build_core, core_class, keys_of, torch_reasons
from pda_recbole.memory import LogDataset, PlainConfig, training_loader
from pda_recbole.scoring import RecBoleScores
from pda_recbole.wiring import MODELS

_FACTOR_KEYS = ("embedding_size", "mf_embedding_size", "mlp_embedding_size")
_DENSE = {"EASE": ("items", 32), "ADMMSLIM": ("items", 44)}  # bytes for each cell
_VALIDATION = {
    "metrics": ["Recall"],
    "topk": [VALIDATION_K],
    "valid_metric": f"Recall@{VALIDATION_K}",
}


def build(name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    return RecBoleModel(name, options, **shared)


class RecBoleModel(RecBoleScores):
    """RecBole builds and trains the model; the core validates it, and ranks by its scores."""

    def __init__(
        self, name: str, settings: dict[str, Any], factors: int = 64, **options: Any
    ) -> None:
        super().__init__(**options)
        self._name, self._model = name, _model_class(name)
        self.personalised = name not in ("Pop", "Random")
        defaults = PlainConfig(self._model, "log").internal_config_dict
        for key in settings:
            if key in dataset_arguments or key in evaluation_arguments:
                raise InputError(f"recbole:{name}({key}=...): the comparison splits and evaluates.")
        self._keys = [key for key in _FACTOR_KEYS if key in defaults]
        shared = dict.fromkeys(self._keys, factors) | {"seed": self.options.seed}
        if "threads" in defaults:
            shared["threads"] = self.options.threads
        self._config = PlainConfig(self._model, "log", config_dict=shared | _VALIDATION | settings)
        core = core_class(self._config)
        for key in settings.keys() - defaults.keys() - ({"device"} if core else set()):
            raise unknown_name(f"recbole:{name} option", key, defaults)
        if core is not None:
            build_core(core, self._config, f"recbole:{name}")

    def effective_options(self) -> dict[str, Any]:
        config = self._config
        everyones = PlainConfig(get_model("Pop"), "log").internal_config_dict
        own = [key for key in config.internal_config_dict if key not in everyones]
        keys = ["seed", *training_arguments, *own]
        if (core := core_class(config)) is not None:
            keys = [*keys_of(core).values(), *(keys if torch_reasons(config) else ["learner"])]
        return {key: config[key] for key in keys if key not in ("threads", "show_progress")}

    def chosen_options(self) -> dict[str, Any]:
        if self.details.get("best_epoch"):
            return {"epochs": self.details["best_epoch"]}
        return self.details.get("chosen", {})

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        if self._name in _DENSE:
            self.check_dense(f"recbole:{self._name}", *_DENSE[self._name])
        config = self._config
        with _sandbox(self.options.threads):
            init_seed(config["seed"], config["reproducibility"])
            dataset = LogDataset(config, train)
            loader = training_loader(config, dataset)
            self.use(self._model(config, dataset).to(config["device"]), dataset)
            trainer = get_trainer(config["MODEL_TYPE"], self._name)(config, self._network)
            validator = None if validation is None else Validator(self, validation)
            with epoch_bar(
                f"recbole:{self._name}", trainer.epochs, self.options.progress
            ) as advance:

                def validate(*_: Any, **__: Any) -> tuple[float, dict[str, float]]:
                    recall = validator.recall() if validator else np.nan
                    advance(f"Recall@{VALIDATION_K} {recall:.4f}")
                    return recall, {f"recall@{VALIDATION_K}": recall}

                trainer._valid_epoch = validate
                trainer.fit(loader, validator, verbose=False, saved=validator is not None)
            trainer.tensorboard.close()
            best_epoch = epochs = len(trainer.train_loss_dict)
            if trainer.best_valid_result is not None:  # a pre-training stage never validates
                trainer.resume_checkpoint(trainer.saved_model_file)
                best_epoch = trainer.start_epoch
                self.details["validation_recall"] = trainer.best_valid_score
        if hasattr(self._network, "core"):
            self.details = self._network.core.details | self.details
        self.details["engine"] = getattr(trainer, "engine", "recbole")
        if config["MODEL_TYPE"] != ModelType.TRADITIONAL:
            self.details |= {
                "max_epochs": trainer.epochs,
                "epochs": epochs,
                "best_epoch": best_epoch,
            }
        if self._keys:
            self.details["factors"] = config[self._keys[0]]


def _model_class(name: str) -> type[Any]:
    general = [module.name for module in pkgutil.iter_modules(general_recommender.__path__)]
    try:
        if name.lower() in general:
            return get_model(name)
    except ImportError as error:
        raise InputError(f"recbole:{name} needs another package: {error}") from error
    except AttributeError:
        pass  # the right name in the wrong case
    spelled = [n for n, value in vars(general_recommender).items() if isinstance(value, type)]
    raise unknown_name("general RecBole model", name, [*spelled, *MODELS])


@contextlib.contextmanager
def _sandbox(threads: int | None) -> Iterator[None]:
    """RecBole's trainer writes checkpoints and TensorBoard logs into the working folder."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        warnings.catch_warnings(),
        torch_threads(threads),
    ):
        warnings.simplefilter("ignore", FutureWarning)
        yield
