"""Our models' keys and defaults in RecBole's Config."""

import difflib
from functools import wraps
from typing import Any

from pda_plugins.adapter import InputError, Recommender
from pda_recbole.building import (
    BATCH_SIZE,
    core_class,
    core_learner,
    default_settings,
    fits_at_once,
)
from pda_recbole.offers import DEFAULT_WRAPPED, WRAPPED, keys_of, wrapped_class
from pda_recbole.task import check_horizon, repeatable_default, stage_settings
from pda_recbole.valid_metric import OUR_METRICS, check_direction

ADDED_TIME = "pda_added_time_field"
DATA_NEEDS = "pda_data_needs"
# RecBole's default scores one or two users at a time, which takes longer than our whole epoch.
_EVAL_BATCH_SIZE = 1 << 22
_STEP_KEYS = (
    *("learner", BATCH_SIZE, "train_neg_sample_args", "eval_step", "shuffle"),
    *("weight_decay", "clip_grad_norm", "enable_amp", "transform"),
)


def model_reads_times(config: Any) -> bool:
    core = core_class(config)
    if core is None:
        return False
    return fits_at_once(config) or "n_stages" in core.options_class.model_fields


def needs_times(config: Any, eval_args: Any) -> bool:
    return model_reads_times(config) or stage_settings(eval_args) is not None


def extend_config(config_class: type[Any]) -> None:
    stock = config_class._load_internal_config_dict

    @wraps(stock)
    def load_defaults(self: Any, *args: Any) -> None:
        stock(self, *args)
        defaults, given = self.internal_config_dict, self.external_config_dict
        check_direction(given)
        defaults["repeatable"] = repeatable_default(given, defaults)
        core = core_class(self)
        if core is not None:
            _check_keys(self, core)
            defaults.update(_defaults(self, core))
        if "load_col" not in given:
            _add_columns(self)
        if model_reads_times(self):
            defaults[DATA_NEEDS] = "exact times"
        elif core or needs_times(self, given.get("eval_args")) or _has_our_metrics(given):
            defaults[DATA_NEEDS] = "training rows"
        if DATA_NEEDS in defaults and core is None:
            # Someone else's model may have a horizon of its own.
            is_stock = self.model_class.__module__.startswith("recbole.")
            check_horizon(given, [] if is_stock else ["horizon"], self.model)

    config_class._load_internal_config_dict = load_defaults


def extend_cache_keys(dataset_arguments: list[str]) -> None:
    """RecBole reuses a saved data set, or saved loaders, if they agree on these keys.

    A saved data set is split by the config that saved it, and not by that of the run.
    """
    dataset_arguments.extend(["eval_args", "repeats", ADDED_TIME, DATA_NEEDS])


def _add_columns(config: Any) -> None:
    defaults, given = config.internal_config_dict, config.external_config_dict
    if needs_times(config, given.get("eval_args")):
        columns, field = defaults["load_col"]["inter"], (defaults | given)["TIME_FIELD"]
        if field not in columns:
            columns.append(field)
            defaults[ADDED_TIME] = True
    if getattr(config.model_class, "pda_reads_ratings", False):
        columns, field = defaults["load_col"]["inter"], (defaults | given)["RATING_FIELD"]
        if field not in columns:
            columns.append(field)


def _has_our_metrics(given: dict[str, Any]) -> bool:
    names = given.get("metrics") or []
    names = [names] if isinstance(names, str) else names
    return any(name.lower() in OUR_METRICS for name in names)


def _defaults(config: Any, core: type[Recommender]) -> dict[str, Any]:
    given = config.external_config_dict
    defaults = default_settings(core, given)
    if wrapped_class(core, given) is not None:
        defaults[WRAPPED] = DEFAULT_WRAPPED
    if not fits_at_once(config):
        defaults["learner"] = learner = core_learner(given)
        if str(given.get("learner", learner)).lower() != learner:
            del defaults["learning_rate"]  # Adagrad's is a hundred times too much for Adam
    eval_args = given.get("eval_args")
    if not isinstance(eval_args, dict) or eval_args.get("mode", "full") == "full":
        defaults["eval_batch_size"] = _EVAL_BATCH_SIZE
    return defaults


def _check_keys(config: Any, core: type[Recommender]) -> None:
    given, recboles, model = config.external_config_dict, config.internal_config_dict, config.model
    keys = keys_of(core, given)
    check_horizon(given, list(keys.values()), model)
    spellings = {name.rpartition(".")[2]: key for name, key in keys.items()}
    spellings |= {key: key for key in keys.values()}
    if wrapped_class(core, given) is not None:
        spellings[WRAPPED] = WRAPPED
    if given.get("backbone") != "LightGCN":
        spellings.pop("n_layers", None)  # other models have num_layers and the like
    _refuse_near_misses(given.keys() - recboles.keys(), spellings, model)

    if not fits_at_once(config):
        sampling = given.get("train_neg_sample_args", {})
        is_off = not isinstance(sampling, dict)
        if is_off or sampling.get("distribution", "") in (None, "None", "none"):
            raise InputError(f"{model} learns from negative samples: remove train_neg_sample_args.")
    elif "epochs" in keys.values():
        changed = [key for key in _STEP_KEYS if given.get(key, recboles[key]) != recboles[key]]
        unusable = [key for key in changed if key not in keys.values()]
        if unusable:
            raise InputError(
                f"{model} trains in the loop of pda-plugins, which has no {unusable[0]}. Remove it."
            )


def _refuse_near_misses(unknown: set[Any], spellings: dict[str, str], model: str) -> None:
    """One YAML file may serve many models, so of the unknown keys only near misses are errors."""
    keys = set(spellings.values())
    for key in unknown - keys:
        text = str(key).lower()
        alike = [known for known in keys if abs(len(known) - len(text)) <= 2]
        meant = difflib.get_close_matches(text, alike, 1, 0.8)
        if text in spellings:
            meant = [spellings[text]]
        if meant:
            raise InputError(f"{model} has no setting {key!r}. Did you mean {meant[0]!r}?")
