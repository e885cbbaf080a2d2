"""The core's options as LensKit configurations."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model, model_serializer

from pda_plugins.adapter import Offer, Options

LENSKIT_NAMES = {"factors": "embedding_size", "l2": "regularization"}
# Their defaults follow `recipe`, `backbone` and LensKit's training options.
_DEPENDENT = ("learning_rate", "batch_size", "patience", "epochs", "device")


class SplitOptions(Options):
    split: Literal["time", "random"] | None = Field(
        None, description="time if all test rows come after all training rows, and else random"
    )


class WrapperOptions(Options):
    model: str = Field("BPRMF", description="The wrapped model, as in 'PD(factors=32)'")


class CoreConfig(BaseModel):
    """Has a field for each option, and remembers which of them the user set.

    Without a `seed`, training gives one.
    """

    model_config = ConfigDict(extra="forbid")
    scorer_name: ClassVar[str]
    options_class: ClassVar[type[Options]]
    lenskit_names: ClassVar[dict[str, str]]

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
        return cls.options_class.parse_renamed(cls.scorer_name, given, cls.lenskit_names)

    @classmethod
    def _renamed(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        spelling = cls.options_class.spelling(cls.lenskit_names)
        return {theirs: values[ours] for ours, theirs in spelling.items()}


def offers() -> dict[str, Offer]:
    return Offer.all(LENSKIT_NAMES, taken={*dir(CoreConfig), "split"})


def _without_open_seed(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name != "seed" or value is not None}


def config_class(offer: Offer, module: str, *more: type[Options]) -> Any:
    """The class `{name}Config`, with these options too. Pickle will look for it in `module`."""
    scorer, names, own = offer.name, dict(offer.renamed), offer.core_class.options_class
    # A base must come after the classes that derive from it.
    bases = (*more, own) if any(issubclass(other, own) for other in more) else (own, *more)
    merged = create_model(f"{scorer}Options", __base__=bases)
    fields: dict[str, Any] = {
        theirs: (merged.model_fields[ours].annotation, merged.model_fields[ours].default)
        for ours, theirs in merged.spelling(names).items()
    }
    fields["seed"] = (int | None, None)
    config = create_model(f"{scorer}Config", __base__=CoreConfig, __module__=module, **fields)
    config.scorer_name, config.options_class, config.lenskit_names = scorer, merged, names
    return config
