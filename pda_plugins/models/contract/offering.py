"""What a framework needs to offer each registered model as a class of its own."""

import inspect
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from pda_plugins import plugins
from pda_plugins.data.errors import InputError
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.recommender import Recommender

if TYPE_CHECKING:
    from pda_plugins.study.spec import ModelSpec

_TIMES_ARE_OPTIONAL = ("BuyAgain",)


@dataclass(frozen=True)
class Offer:
    """A model class in a framework. `renamed` has the framework's names for some of our options."""

    name: str
    core_class: type[Recommender]
    renamed: Mapping[str, str]

    @classmethod
    def all(cls, renamed: Mapping[str, str], taken: Container[str] = ()) -> dict[str, Self]:
        """One for each registered model, ours or a plugin's.

        An option whose name the framework has `taken` for something else starts with "pda_".
        """
        offers = {}
        for name, model in plugins.registered("model").items():
            options = model.options_class.model_fields
            names = {ours: theirs for ours, theirs in renamed.items() if theirs not in options}
            names |= {option: f"pda_{option}" for option in options if option in taken}
            offers[name] = cls(name, model, names)
        return offers

    @property
    def keys(self) -> dict[str, str]:
        """The framework's name for each of the model's options."""
        return self.core_class.options_class.spelling(dict(self.renamed))

    def parse(self, given: dict[str, Any]) -> Options:
        """Check options that are given under the framework's names."""
        return self.core_class.options_class.parse_renamed(self.name, given, dict(self.renamed))

    @property
    def summary(self) -> str:
        """The first line of the model's docstring."""
        return (inspect.getdoc(self.core_class) or "").partition("\n")[0]

    @property
    def wraps(self) -> bool:
        """Whether it takes another `model`, which is not among its options."""
        return "model" in inspect.signature(self.core_class).parameters

    @property
    def uses_timestamps(self) -> bool:
        return "n_stages" in self.keys

    @property
    def needs_timestamps(self) -> bool:
        """With its default options. A model that it wraps may need them too."""
        return self.uses_timestamps and self.name not in _TIMES_ARE_OPTIONAL

    def as_core_text(self, settings: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """The arguments of `build_model` for a wrapper that was named as `framework:Name(...)`."""
        ours = {theirs: name for name, theirs in self.keys.items()}
        options = {ours.get(key, key): value for key, value in settings.items()}
        inner = options.pop("model", None)
        if inner is None:
            return self.name, options
        if not isinstance(inner, tuple):
            raise InputError(f"Write the wrapped model into the text, as in '{self.name}(DICE)'.")
        return f"{self.name}({_as_text(inner)})", options  # type: ignore[arg-type]


def _as_text(spec: "ModelSpec") -> str:
    options = [
        _as_text(value) if name == "model" else f"{name}={value!r}"
        for name, value in spec.options.items()
    ]
    name = spec.name if spec.framework is None else f"{spec.framework}:{spec.name}"
    return f"{name}({', '.join(options)})"


def forecast_is_open(model: Recommender) -> bool:
    """Whether the kind of split decides the forecast of this model, or of one inside it."""
    forecasting = (m for m in _layers(model) if hasattr(m.options, "asked_forecast"))
    return any(layer.options.asked_forecast() is None for layer in forecasting)


def fit_depends_on_split(model: Recommender) -> bool:
    """Whether the fit differs between test rows that lie in the future and other test rows."""
    return forecast_is_open(model) or any(layer.tunes_itself for layer in _layers(model))


def _layers(model: Any) -> Iterator[Recommender]:
    """The model, then the one that it wraps or that stands behind it, and so on."""
    while isinstance(model, Recommender):
        yield model
        model = getattr(model, "model", None) or getattr(model, "_core", None)
