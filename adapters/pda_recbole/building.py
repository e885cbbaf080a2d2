"""The core model that a RecBole config describes."""

from collections.abc import Mapping
from typing import Any

from pda_plugins.adapter import BackboneOptions, InputError, Recommender
from pda_recbole.offers import INNER, keys_of, wrapped_class

BATCH_SIZE = "train_batch_size"
_ENGINE_KEYS = ("backbone", "recipe", "device")


def core_class(config: Any) -> type[Recommender] | None:
    """The core model behind the config's model; None for a model that is not ours."""
    return getattr(config.model_class, "pda_core_class", None)


def fits_at_once(config: Any) -> bool:
    """Whether the model is ours, and the core runs its whole fit in RecBole's single epoch."""
    return getattr(config.model_class, "pda_fits_at_once", False)


def layers(
    core: type[Recommender], settings: Mapping[str, Any]
) -> list[tuple[type[Recommender], dict[str, str]]]:
    """A wrapped model, if there is one, and then the model itself, each with its options' keys."""
    keys, wrapped = keys_of(core, settings), wrapped_class(core, settings)
    own = {name: key for name, key in keys.items() if not name.startswith(INNER)}
    inner = {name.removeprefix(INNER): key for name, key in keys.items() if name not in own}
    return [(core, own)] if wrapped is None else [(wrapped, inner), (core, own)]


def build_core(config: Any, name: str, **replaced: Any) -> Any:
    """The unfitted model. `replaced` stands over the config's keys."""
    core, settings = config.model_class.pda_core_class, config.final_config_dict | replaced
    # In the PD family, a batch size asks for RecBole's own training step.
    if BATCH_SIZE not in config.external_config_dict or not fits_at_once(config):
        settings[BATCH_SIZE] = None
    inside: list[Recommender] = []
    for model_class, keys in layers(core, settings):
        options = {n: settings[key] for n, key in keys.items() if settings.get(key) is not None}
        if not fits_at_once(config):
            # RecBole runs the loop, and allows 0 for both.
            options |= {"epochs": max(options["epochs"], 1), "patience": 1}
        if "device" in model_class.options_class.model_fields:
            options["device"] = _device(model_class, options, config, name)
        checked = model_class.options_class.parse(name, options | {"progress": False}, keys)
        inside = [model_class(*inside, **dict(checked))]
    return inside[0]


def default_settings(core: type[Recommender], given: dict[str, Any]) -> dict[str, Any]:
    """The options' defaults under RecBole's keys. Some depend on the engine that is asked for."""
    defaults: dict[str, Any] = {}
    for model_class, keys in layers(core, given):
        fields = model_class.options_class.model_fields
        deciding = {name: value for name, value in _engine_options(given).items() if name in fields}
        for name, key in keys.items():
            if fields[name].is_required() and key in given:
                deciding[name] = given[key]
        options = dict(model_class.options_class.parse(core.__name__, deciding, keys))
        defaults |= {key: options[name] for name, key in keys.items()}
    # These stay the run's. A model's own default for repeats must not change how it is judged.
    return {key: v for key, v in defaults.items() if key not in ("seed", "repeats", BATCH_SIZE)}


def _engine_options(given: dict[str, Any]) -> dict[str, Any]:
    options = {key: given[key] for key in _ENGINE_KEYS if given.get(key) is not None}
    return options | {"device": str(options.get("device", "cpu"))}


def _device(core: type[Recommender], options: dict[str, Any], config: Any, name: str) -> str:
    """Torch trains on RecBole's device, and the fused kernel on the CPU."""
    given, recboles = config.external_config_dict, config["device"]
    needs_torch = getattr(core.options_class, "needs_torch", None)
    if needs_torch is not None and not needs_torch(options | _engine_options(given)):
        return "cpu"
    if str(given.get("device", recboles)).removesuffix(":0") != str(recboles).removesuffix(":0"):
        raise InputError(
            f"{name}: device is {given['device']}, but RecBole runs on {recboles}. It takes a CUDA "
            "device if torch finds one, and gpu_id says which; an empty gpu_id means the CPU."
        )
    return str(recboles)


def core_learner(given: dict[str, Any]) -> str:
    """The optimiser that the core trains the PD family with."""
    return "adam" if BackboneOptions.needs_torch(_engine_options(given)) else "adagrad"


def torch_reasons(config: Any) -> list[str]:
    """The settings that the core cannot honour. With any, RecBole's own step trains."""
    sampling = config["train_neg_sample_args"]
    plain = {"distribution": "uniform", "sample_num": 1, "dynamic": False}
    differs = {
        "learner": config["learner"].lower() != core_learner(config.external_config_dict),
        BATCH_SIZE: BATCH_SIZE in config.external_config_dict
        or config[BATCH_SIZE] != config.internal_config_dict[BATCH_SIZE],
        "train_neg_sample_args": any(sampling[key] != value for key, value in plain.items()),
        "shuffle": not config["shuffle"],
        "nproc": not config["single_spec"],
    }
    switches = ("weight_decay", "clip_grad_norm", "enable_amp", "transform")
    return [key for key, value in differs.items() if value] + [k for k in switches if config[k]]
