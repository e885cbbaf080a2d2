"""The core's options as LensKit configurations."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model, model_serializer

from pda_plugins import Options

LENSKIT_NAMES = {"factors": "embedding_size", "l2": "regularization"}
# Their defaults follow `recipe`, `backbone` and LensKit's training options.
_DEPENDENT = ("learning_rate", "batch_size", "patience", "epochs", "device")


class SplitOptions(Options):
    split: Literal["time", "random"] | None = Field(
        None, description="time if all test rows come after all training rows, and else random"
    )


class CoreConfig(BaseModel):
    """Has a field for each option, and remembers which of them the user set.

    Without a `seed`, training gives one.
    """

    model_config = ConfigDict(extra="forbid")
    scorer_name: ClassVar[str]
    options_class: ClassVar[type[Options]]

    def __init__(self, **given: Any) -> None:
        values = self._renamed(dict(self._parse(_without_open_seed(given))))
        super().__init__(**values | {"seed": given.get("seed")})
        self.model_fields_set.intersection_update(given)

    def options(self, **fallbacks: Any) -> Options:
        """The core's options: what the user set, then `fallbacks`, then the defaults for those."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self._parse(fallbacks | _without_open_seed(given))

    @model_serializer
    def _dump(self) -> dict[str, Any]:
        """Leave out the dependent defaults, which would come back as the user's own choices."""
        values = self._renamed(self.options().model_dump()) | {"seed": dict(self)["seed"]}
        unset = set(_DEPENDENT) - self.model_fields_set
        return {name: value for name, value in values.items() if name not in unset}

    @classmethod
    def _parse(cls, given: dict[str, Any]) -> Options:
        return cls.options_class.parse_renamed(cls.scorer_name, given, LENSKIT_NAMES)

    @classmethod
    def _renamed(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        spelling = cls.options_class.spelling(LENSKIT_NAMES)
        return {theirs: values[ours] for ours, theirs in spelling.items()}


def _without_open_seed(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name != "seed" or value is not None}


def config_class(scorer: str, module: str, *options: type[Options]) -> Any:
    """The class `{scorer}Config`, with all these options. Pickle will look for it in `module`."""
    merged = create_model(f"{scorer}Options", __base__=options)
    fields: dict[str, Any] = {
        theirs: (merged.model_fields[ours].annotation, merged.model_fields[ours].default)
        for ours, theirs in merged.spelling(LENSKIT_NAMES).items()
    }
    fields["seed"] = (int | None, None)
    config = create_model(f"{scorer}Config", __base__=CoreConfig, __module__=module, **fields)
    config.scorer_name, config.options_class = scorer, merged
    return config
