"""Our models' keys and defaults in RecBole's Config."""

import difflib
from functools import wraps
from typing import Any

from pda_plugins import InputError, Recommender
from pda_plugins.models.families.factor_options import BackboneOptions
from pda_recbole.valid_metric import OUR_METRICS, check_direction

STAGE_SPLIT = "stages"
ADDED_TIME = "pda_added_time_field"
DATA_NEEDS = "pda_data_needs"
_RECBOLE_NAMES = {
    "factors": "embedding_size",
    "l2": "reg_weight",
    "patience": "stopping_step",
    "progress": "show_progress",
}
_RECBOLES_OWN = ("seed", "show_progress")
# RecBole sets `device` itself, and `train_batch_size` asks for its own training step.
_NO_KEY = ("device", "batch_size")
_ENGINE_KEYS = ("backbone", "recipe", "device")
# RecBole's default scores one or two users at a time, which takes longer than our whole epoch.
_EVAL_BATCH_SIZE = 1 << 22


def core_class(config: Any) -> type[Recommender] | None:
    """The core model behind the config's model; None for a model that is not ours."""
    return getattr(config.model_class, "pda_core_class", None)


def keys_of(core: type[Recommender]) -> dict[str, str]:
    """RecBole's key for each option of the core model."""
    names = (name for name in core.options_class.model_fields if name not in _NO_KEY)
    return {name: _RECBOLE_NAMES.get(name, name) for name in names}


def build_core(core: type[Recommender], config: Any, name: str) -> Any:
    """The core model with the config's options."""
    keys = keys_of(core)
    options = {option: config[key] for option, key in keys.items() if config[key] is not None}
    if "epochs" in keys:
        # RecBole runs the loop, and allows 0 for both.
        options |= {"epochs": max(options["epochs"], 1), "patience": 1}
        options["device"] = _device(config, name)
    return core(**dict(core.options_class.parse(name, options | {"progress": False}, keys)))


def _engine_options(given: dict[str, Any]) -> dict[str, Any]:
    options = {key: given[key] for key in _ENGINE_KEYS if given.get(key) is not None}
    return options | {"device": str(options.get("device", "cpu"))}


def _device(config: Any, name: str) -> str:
    """Torch trains on RecBole's device, and the fused kernel on the CPU."""
    given, recboles = config.external_config_dict, config["device"]
    if not BackboneOptions.needs_torch(_engine_options(given)):
        return "cpu"
    if str(given.get("device", recboles)).removesuffix(":0") != str(recboles).removesuffix(":0"):
        raise InputError(
            f"{name}: device is {given['device']}, but RecBole runs on {recboles}. It takes a CUDA "
            "device if torch finds one, and gpu_id says which; an empty gpu_id means the CPU."
        )
    return str(recboles)


def _learner(given: dict[str, Any]) -> str:
    return "adam" if BackboneOptions.needs_torch(_engine_options(given)) else "adagrad"


def stage_settings(eval_args: Any) -> dict[str, Any] | None:
    """The arguments of `stage_split`, if `eval_args` asks for it."""
    split = eval_args.get("split") if isinstance(eval_args, dict) else None
    if not isinstance(split, dict) or STAGE_SPLIT not in split:
        return None
    if len(split) > 1:
        raise InputError(f"eval_args names the splits {', '.join(split)}. Keep one of them.")
    settings = split[STAGE_SPLIT]
    return settings if isinstance(settings, dict) else {"n_stages": settings}


def model_has_stages(config: Any) -> bool:
    core = core_class(config)
    return core is not None and "n_stages" in core.options_class.model_fields


def needs_times(config: Any, eval_args: Any) -> bool:
    return model_has_stages(config) or stage_settings(eval_args) is not None


def torch_reasons(config: Any) -> list[str]:
    """The settings that the core cannot honour. With any, RecBole's own step trains."""
    sampling = config["train_neg_sample_args"]
    plain = {"distribution": "uniform", "sample_num": 1, "dynamic": False}
    differs = {
        "learner": config["learner"].lower() != _learner(config.external_config_dict),
        "train_batch_size": "train_batch_size" in config.external_config_dict
        or config["train_batch_size"] != config.internal_config_dict["train_batch_size"],
        "train_neg_sample_args": any(sampling[key] != value for key, value in plain.items()),
        "shuffle": not config["shuffle"],
        "nproc": not config["single_spec"],
    }
    switches = ("weight_decay", "clip_grad_norm", "enable_amp", "transform")
    return [key for key, value in differs.items() if value] + [k for k in switches if config[k]]


def extend_config(config_class: type[Any]) -> None:
    stock = config_class._load_internal_config_dict

    @wraps(stock)
    def load_defaults(self: Any, *args: Any) -> None:
        stock(self, *args)
        defaults, given = self.internal_config_dict, self.external_config_dict
        check_direction(given)
        core = core_class(self)
        if core is not None:
            _check_keys(core, given, defaults, self.model)
            defaults.update(_defaults(core, given))
        if needs_times(self, given.get("eval_args")) and "load_col" not in given:
            time_field = given.get("TIME_FIELD", defaults["TIME_FIELD"])
            if time_field not in defaults["load_col"]["inter"]:
                defaults["load_col"]["inter"].append(time_field)
                defaults[ADDED_TIME] = True
        if model_has_stages(self):
            defaults[DATA_NEEDS] = "exact times"
        elif core or needs_times(self, given.get("eval_args")) or _has_our_metrics(given):
            defaults[DATA_NEEDS] = "training rows"

    config_class._load_internal_config_dict = load_defaults


def extend_cache_keys(dataset_arguments: list[str]) -> None:
    """RecBole reuses a saved data set, or saved loaders, if they agree on these keys.

    A saved data set is split by the config that saved it, and not by that of the run.
    """
    dataset_arguments.extend(["eval_args", ADDED_TIME, DATA_NEEDS])


def _has_our_metrics(given: dict[str, Any]) -> bool:
    names = given.get("metrics") or []
    names = [names] if isinstance(names, str) else names
    return any(name.lower() in OUR_METRICS for name in names)


def _defaults(core: type[Recommender], given: dict[str, Any]) -> dict[str, Any]:
    fields = core.options_class.model_fields
    engine = {name: value for name, value in _engine_options(given).items() if name in fields}
    ours = dict(core.options_class.parse(core.__name__, engine))
    defaults = {key: ours[name] for name, key in keys_of(core).items() if key not in _RECBOLES_OWN}
    defaults["learner"] = learner = _learner(given)
    if str(given.get("learner", learner)).lower() != learner:
        defaults.pop("learning_rate", None)  # Adagrad's is a hundred times too much for Adam
    eval_args = given.get("eval_args")
    if not isinstance(eval_args, dict) or eval_args.get("mode", "full") == "full":
        defaults["eval_batch_size"] = _EVAL_BATCH_SIZE
    return defaults


def _check_keys(
    core: type[Recommender], given: dict[str, Any], recboles: dict[str, Any], model: str
) -> None:
    """One YAML file may serve many models, so of the unknown keys only near misses are errors."""
    keys = keys_of(core)
    if given.get("backbone") != "LightGCN":
        keys.pop("n_layers", None)  # other models have num_layers and the like
    for key in given.keys() - recboles.keys() - set(keys.values()):
        text = str(key).lower()
        alike = [known for known in keys.values() if abs(len(known) - len(text)) <= 2]
        meant = [keys[text]] if text in keys else difflib.get_close_matches(text, alike, 1, 0.8)
        if meant:
            raise InputError(f"{model} has no setting {key!r}. Did you mean {meant[0]!r}?")
    sampling = given.get("train_neg_sample_args", {})
    if not isinstance(sampling, dict) or sampling.get("distribution", "") in (None, "None", "none"):
        raise InputError(f"{model} learns from negative samples: remove train_neg_sample_args.")
