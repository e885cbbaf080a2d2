"""Models as users type them: `PDA(gamma=0.1)`, `cornac:BPR(k=32)`, `Adjusted(recbole:BPR)`."""

import ast
import re
from typing import Any, NamedTuple

from pda_plugins import plugins
from pda_plugins.data.errors import InputError
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.parts.wrapper import INNER, Wrapper

# The names that open the text, each inside the last: the only place for a framework's colon.
_OPENING = re.compile(r"\w+(?::\w+)?(?:\s*\(\s*(?:model\s*=\s*)?\w+(?::\w+)?)*")
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_MAX_LENGTH = 10_000


class ModelSpec(NamedTuple):
    """A wrapped model stands in `options["model"]`."""

    framework: str | None
    name: str
    options: dict[str, Any]

    @property
    def layers(self) -> list["ModelSpec"]:
        """This model, then the one that it wraps, and so on."""
        inner = self.options.get("model")
        return [self, *inner.layers] if isinstance(inner, ModelSpec) else [self]

    @property
    def innermost(self) -> "ModelSpec":
        return self.layers[-1]

    @property
    def family(self) -> str:
        """The names without their options, as in "Adjusted(recbole:BPR)"."""
        name, inner = ":".join(filter(None, self[:2])), self.options.get("model")
        return f"{name}({inner.family})" if isinstance(inner, ModelSpec) else name


def parse_model(text: str) -> ModelSpec:
    """Values are numbers, text, bare words, lists and dicts. They are parsed, never evaluated."""
    try:
        opening = _OPENING.match(text.strip()) if len(text) <= _MAX_LENGTH else None
        if opening is None:
            raise ValueError
        source = opening[0].replace(":", ".") + opening.string[opening.end() :]
        return _spec(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        message = (
            f"Cannot read the model {text!r:.100}. Write a name, then each option once with a "
            "plain value, as in 'PDA(gamma=0.1, forecast=decay)' or 'cornac:BPR(k=32)'."
        )
        if "(" in text and ")" not in text:  # it was cut at a comma
            message += " Inside YAML's [...] or {...}, quote it."
        raise InputError(message) from None


def _spec(node: ast.expr) -> ModelSpec:
    match node:
        case ast.Name(name):
            return ModelSpec(None, name, {})
        case ast.Attribute(ast.Name(framework), name):
            return ModelSpec(framework, name, {})
        case ast.Call(ast.Name() | ast.Attribute() as head, arguments, keywords):
            given = [("model", inner) for inner in arguments]
            given += [(keyword.arg or "", keyword.value) for keyword in keywords]
            options = {
                name: _spec(value) if name == "model" else ast.literal_eval(_Words().visit(value))
                for name, value in given
            }
            if len(options) == len(given) and "" not in options:
                return _spec(head)._replace(options=options)
    raise ValueError


class _Words(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))


def build_model(text: str, options: dict[str, Any] | None = None, /, **shared: Any) -> Recommender:
    """The model that `text` names, with `options` on top, and those `shared` ones that it has.

    `shared` may hold `seed`, `threads`, `progress` and `factors`. Among `options`, `model.NAME`
    goes to a wrapped model.
    """
    own = [name for name in shared if name not in ("seed", "threads", "progress", "factors")]
    if own:
        raise InputError(f"Write {own[0]} into the model's text, as in 'PDA(gamma=0.1)'.")
    return _build(parse_model(text), options or {}, shared)


def _build(spec: ModelSpec, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    own = spec.options | options
    if spec.framework is not None:
        return plugins.lookup("framework", spec.framework).build(spec.name, own, shared)
    model_class = plugins.lookup("model", spec.name)
    if issubclass(model_class, Wrapper):
        inner = own.pop("model", ModelSpec(None, "BPRMF", {}))
        if not isinstance(inner, ModelSpec):
            raise InputError(f"Write the wrapped model into the text, as in '{spec.name}(DICE)'.")
        theirs = {n.removeprefix(INNER): own.pop(n) for n in list(own) if n.startswith(INNER)}
        own["model"] = _build(inner, theirs, shared)
    elif "model" in own:
        raise InputError(f"{spec.name} wraps no model. Name each option, as in 'PDA(gamma=0.1)'.")
    taken = {n: v for n, v in shared.items() if n in model_class.options_class.model_fields}
    return model_class(**taken | own)
