"""The options of the models that train on pairs of items."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field, field_serializer, field_validator, model_validator

from pda_plugins import plugins
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.options import Options

Backbone = Callable[[Interactions, Any], Any]  # from the training pairs and options, a torch module
_PAPER_DEFAULTS = {"learning_rate": 0.001, "batch_size": 2048, "patience": 100, "epochs": 2000}
_ADAM_RATE = 0.01


class AdamOptions(Options):
    factors: int = Field(64, ge=1, le=4096, description="Length of the user and item vectors")
    epochs: int = Field(200, ge=1, description="The most epochs; all run without validation rows")
    patience: int = Field(20, ge=1, description="Epochs without a better validation Recall@20")
    learning_rate: float = Field(_ADAM_RATE, gt=0, description="Of Adam")
    l2: float = Field(0.01, ge=0, description="Weight of half a sample's three squared norms")
    recipe: Literal["fast", "paper"] = Field(
        "fast", description="paper: Adam at 0.001, batches of 2,048, patience 100, 2,000 epochs"
    )
    batch_size: int | None = Field(None, ge=1, description="Samples per step of Adam, in torch")
    device: str = Field(
        "cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="cpu, cuda or cuda:N; CUDA needs torch"
    )

    @classmethod
    def needs_torch(cls, options: dict[str, Any]) -> bool:
        """Whether these options ask for more than the fused kernel does."""
        return True

    @model_validator(mode="before")
    @classmethod
    def _recipe_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("recipe") == "paper":
            return _PAPER_DEFAULTS | given
        return {"learning_rate": _ADAM_RATE} | given if cls.needs_torch(given) else given


class BackboneOptions(AdamOptions):
    learning_rate: float = Field(
        0.1, gt=0, description="Of row-wise Adagrad; where torch trains, of Adam, and 0.01"
    )
    backbone: Any = Field("MF", description="MF, LightGCN, a torch module, or what makes one")
    n_layers: int = Field(3, ge=1, le=16, description="Of LightGCN")

    @classmethod
    def needs_torch(cls, options: dict[str, Any]) -> bool:
        fused = {"backbone": "MF", "device": "cpu", "recipe": "fast", "batch_size": None}
        return any(options.get(name, value) != value for name, value in fused.items())

    @field_validator("backbone")
    @classmethod
    def _known_backbone(cls, backbone: Any) -> Any:
        if not isinstance(backbone, str) and not callable(backbone):
            raise ValueError("Give a name, a torch module, or a function that makes one")
        if isinstance(backbone, str) and not is_placeholder(backbone):
            plugins.lookup("backbone", backbone)
        return backbone

    @field_serializer("backbone")
    def _name_only(self, backbone: Any) -> str:
        """Our files hold no code, so a user's module is recorded by its name alone."""
        if isinstance(backbone, str):
            return backbone
        return f"<{getattr(backbone, '__name__', type(backbone).__name__)}>"


def is_placeholder(backbone: str) -> bool:
    return backbone.startswith("<")
