"""Model options, checked when a model is built."""

from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pda_plugins.data.errors import InputError, check_known
from pda_plugins.data.horizons import checked_horizon
from pda_plugins.data.timeline import MAX_STAGES


class Options(BaseModel):
    """The options of every model. A model adds its own as fields of a subclass."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )

    seed: int = Field(0, ge=0, lt=2**63, description="Seeds training and the breaking of ties")
    threads: int | None = Field(None, ge=1, le=1024, description="None uses every core")
    repeats: bool | None = Field(
        None, description="Whether seen items can come again; None takes the split's word, or no"
    )
    progress: bool = Field(True, description="Show a progress bar, on a terminal only")

    @classmethod
    def parse(
        cls, model: str, given: dict[str, Any], spelling: dict[str, str] | None = None
    ) -> Self:
        """Check the options. `spelling` gives the names that the user knows them by."""
        check_known(f"{model} option", given, cls.model_fields)
        # Tuners hand over NumPy scalars, and whole numbers as floats.
        plain = {name: v.item() if isinstance(v, np.generic) else v for name, v in given.items()}
        plain |= {name: int(v) for name, v in plain.items() if type(v) is float and v.is_integer()}
        try:
            return cls(**plain)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            if not first["loc"]:
                raise InputError(f"{model}: {cause}.") from None
            name = str(first["loc"][0])
            shown = f"{(spelling or {}).get(name, name)}={first['input']!r:.60}"
            raise InputError(f"{model}({shown}): {cause}.") from None

    @classmethod
    def spelling(cls, renamed: dict[str, str]) -> dict[str, str]:
        """A framework's name for each option. Progress is for the framework to show."""
        return {name: renamed.get(name, name) for name in cls.model_fields if name != "progress"}

    @classmethod
    def parse_renamed(cls, model: str, given: dict[str, Any], renamed: dict[str, str]) -> Self:
        """Check options that are given under a framework's names."""
        spelling = cls.spelling(renamed)
        ours = {theirs: name for name, theirs in spelling.items()}
        for name in given:
            if name in spelling and name not in ours:
                raise InputError(f"Here, {model}'s option {name!r} is called {spelling[name]!r}.")
        check_known(f"{model} option", given, ours)
        return cls.parse(model, {ours[name]: value for name, value in given.items()}, spelling)


class StageOptions(Options):
    n_stages: int | None = Field(
        None, ge=1, le=MAX_STAGES, description="None takes the split's stages, or else 10"
    )


class HorizonOptions(StageOptions):
    horizon: float | str | None = Field(
        None, description="How long lists must last, as 7d or in the log's unit; None: the split's"
    )

    @field_validator("horizon", mode="before")
    @classmethod
    def _well_written(cls, horizon: Any) -> Any:
        return None if horizon is None else checked_horizon(horizon)
