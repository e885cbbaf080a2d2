"""The keys that say what lists are for: the stage split, `repeats` and `horizon`."""

from typing import Any

from pda_plugins.adapter import InputError

STAGE_SPLIT = "stages"


def stage_settings(eval_args: Any) -> dict[str, Any] | None:
    """The arguments of `stage_split`, if `eval_args` asks for it."""
    split = eval_args.get("split") if isinstance(eval_args, dict) else None
    if not isinstance(split, dict) or STAGE_SPLIT not in split:
        return None
    if len(split) > 1:
        raise InputError(f"eval_args names the splits {', '.join(split)}. Keep one of them.")
    settings = split[STAGE_SPLIT]
    return settings if isinstance(settings, dict) else {"n_stages": settings}


def stated_repeats(key: Any, eval_args: Any) -> bool | None:
    """What the key `repeats` or the stage split's setting says; None if neither is set."""
    settings = stage_settings(eval_args)
    if settings is None:
        return key if isinstance(key, bool) else None  # someone's model may mean a count by it
    stated = [value for value in (key, settings.get("repeats")) if value is not None]
    if not all(isinstance(value, bool) for value in stated):
        raise InputError("repeats is True or False.")
    if len(set(stated)) > 1:
        raise InputError("The key repeats and the stage split's repeats disagree. Keep one.")
    return stated[0] if stated else None


def repeatable_default(given: dict[str, Any], defaults: dict[str, Any]) -> bool:
    """RecBole's `repeatable`, which stops it from hiding seen items, follows `repeats`."""
    repeats = stated_repeats(given.get("repeats"), given.get("eval_args"))
    is_sequential = defaults["MODEL_TYPE"].name == "SEQUENTIAL"  # these are always repeatable
    if repeats is None or is_sequential:
        return defaults["repeatable"]
    if given.get("repeatable", repeats) != repeats:
        raise InputError(
            f"repeats is {repeats}, but repeatable is {given['repeatable']}. Remove repeatable, "
            "which follows repeats."
        )
    return repeats


def check_horizon(given: dict[str, Any], keys: list[str], model: str) -> None:
    if "horizon" in (stage_settings(given.get("eval_args")) or {}):
        raise InputError(
            "The stage split's horizon is its last stage, so set n_stages. To tell a model of "
            "another horizon, set the key horizon outside eval_args."
        )
    if given.get("horizon") is not None and "horizon" not in keys:
        raise InputError(f"{model} forecasts nothing, so it has no horizon. Remove the key.")


def check_time_unit(config: Any) -> None:
    """A horizon is in the unit of the file's timestamps."""
    is_scaled = config["normalize_all"] or config["TIME_FIELD"] in (config["normalize_field"] or ())
    if config["horizon"] is not None and is_scaled:
        raise InputError(
            "horizon needs the timestamps as the file has them, and RecBole scales them to lie "
            "between 0 and 1. Set normalize_all: False, and keep them out of normalize_field."
        )
