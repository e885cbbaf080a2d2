"""The config of a `recbole:` model, and which of RecBole's keys act on it."""

from typing import Any

from recbole.utils import ModelType, get_model
from recbole.utils.argument_list import dataset_arguments, evaluation_arguments, training_arguments

from pda_plugins.adapter import VALIDATION_K, InputError, Options, unknown_name
from pda_recbole.building import BATCH_SIZE, core_class, fits_at_once, torch_reasons
from pda_recbole.factors import check_factors, factor_settings
from pda_recbole.memory import PlainConfig
from pda_recbole.offers import WRAPPED, keys_of

_VALIDATION = {
    "metrics": ["Recall"],
    "topk": [VALIDATION_K],
    "valid_metric": f"Recall@{VALIDATION_K}",
}
_RUNNING_KEYS = ("seed", "reproducibility", "gpu_id", "use_gpu", "worker", "show_progress")
_STEP_KEYS = ("shuffle", "enable_amp", "enable_scaler", "transform")
_LOGGING_KEYS = ("log_wandb", "wandb_project")
# RecBole trains these on whole profiles, and draws no negatives for them.
_PROFILE_MODELS = (
    *("CDAE", "DiffRec", "ENMF", "LDiffRec", "MacridVAE"),
    *("MultiDAE", "MultiVAE", "RaCT", "RecVAE"),
)
_SEED_LIMIT = 1 << 32  # of NumPy's global generator, which RecBole draws from


def make_config(
    model: type[Any], given: dict[str, Any], factors: int, options: Options
) -> PlainConfig:
    """The user's settings, over those of the comparison, over RecBole's defaults."""
    name = model.__name__
    inside = {key: given[key] for key in given.keys() & {WRAPPED}}
    defaults = PlainConfig(model, "log", config_dict=inside).internal_config_dict
    for key in given:
        if key in dataset_arguments or key in evaluation_arguments:
            raise InputError(f"recbole:{name}({key}=...): the comparison splits and evaluates.")
    if options.seed >= _SEED_LIMIT:
        raise InputError(f"recbole:{name} needs a seed below {_SEED_LIMIT:,}.")
    shared = factor_settings(name, factors, defaults, given) | {"seed": options.seed}
    if "threads" in defaults:
        shared["threads"] = options.threads
    if hasattr(model, "pda_core_class"):
        shared["repeats"] = options.repeats
    elif not has_epochs(model):
        shared["epochs"] = 1
    config = PlainConfig(model, "log", config_dict=shared | _VALIDATION | given)
    _check_keys(config, given)
    check_factors(config)
    return config


def has_epochs(model: type[Any]) -> bool:
    """NCEPLRec is solved as it is built, like the models that RecBole calls traditional."""
    return model.type != ModelType.TRADITIONAL and model.__name__ != "NCEPLRec"


def stops_early(config: Any) -> bool:
    """Whether RecBole's trainer picks an epoch by the validation rows."""
    return has_epochs(config.model_class) and not only_pretrains(config) and config["eval_step"] > 0


def only_pretrains(config: Any) -> bool:
    return config["model"] == "RaCT" and config["train_stage"] != "finetune"


def recorded_keys(config: Any) -> list[str]:
    """The keys that can change the result."""
    keys = ["seed", *_training_keys(config), *_own_keys(config)]
    if fits_at_once(config) or (core_class(config) is not None and not torch_reasons(config)):
        keys = _own_keys(config)
        if BATCH_SIZE in keys and BATCH_SIZE not in config.external_config_dict:
            keys.remove(BATCH_SIZE)  # the core picks its own
        if not fits_at_once(config):
            keys.append("learner")
    return [key for key in keys if key not in ("threads", "show_progress")]


def _training_keys(config: Any) -> list[str]:
    if not has_epochs(config.model_class):
        return []
    idle = []
    if only_pretrains(config):
        idle += ["epochs", "eval_step", "stopping_step"]
    if config["model"] in _PROFILE_MODELS:
        idle += ["train_neg_sample_args", "shuffle", "transform"]
    return [key for key in [*training_arguments, *_STEP_KEYS] if key not in idle]


def _own_keys(config: Any) -> list[str]:
    core = core_class(config)
    if core is not None:
        keys = list(dict.fromkeys(keys_of(core, config.final_config_dict).values()))
        return [*keys, WRAPPED] if WRAPPED in config.internal_config_dict else keys
    everyones = PlainConfig(get_model("Pop"), "log").internal_config_dict
    keys = [key for key in config.internal_config_dict if key not in everyones]
    if config["model"] in ("LightGCN", "SimpleX"):
        keys.append("require_pow")  # it is in every model's defaults, but only these read it
    if config["model"] == "DMF":
        keys.remove("embedding_size")  # it is in DMF's defaults, but DMF never reads it
    return [key for key in keys if not key.startswith("pda_")]


def _check_keys(config: Any, given: dict[str, Any]) -> None:
    name = f"recbole:{config['model']}"
    acting = [*_own_keys(config), *_training_keys(config), *_RUNNING_KEYS, *_LOGGING_KEYS]
    if core_class(config) is not None and "recipe" in acting:  # one that torch can train
        acting.append("device")
    for key in given:
        if key in acting:
            continue
        if key in config.internal_config_dict:
            own = ", ".join(_own_keys(config)) or "none"
            raise InputError(f"{key} has no effect on {name}. Its own options: {own}.")
        raise unknown_name(f"{name} option", key, acting)
