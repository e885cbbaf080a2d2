"""Models as users type them: `PDA`, `PDA(gamma=0.1)`, `cornac:BPR(k=32)`."""

import ast
import re
from typing import Any, NamedTuple

from pda_plugins import plugins
from pda_plugins.data.errors import InputError
from pda_plugins.models.base import Recommender

_SHAPE = re.compile(r"\s*(?:(\w+):)?(\w+)\s*(\(.*\))?\s*", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_MAX_LENGTH = 10_000


class ModelSpec(NamedTuple):
    framework: str | None
    name: str
    options: dict[str, Any]


def parse_model(text: str) -> ModelSpec:
    """Values are numbers, text, bare words, lists and dicts. They are parsed, never evaluated."""
    shape = _SHAPE.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    try:
        if shape is None:
            raise ValueError
        call = ast.parse(f"model{shape[3] or '()'}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise ValueError
        words = _Words()
        options = {k.arg: ast.literal_eval(words.visit(k.value)) for k in call.keywords if k.arg}
        if len(options) < len(call.keywords):
            raise ValueError
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        cut_at_a_comma = "(" in text and ")" not in text
        raise InputError(
            f"Cannot read the model {text!r:.100}. Write a name, then each option once with a "
            "plain value, as in 'PDA(gamma=0.1, forecast=decay)' or 'cornac:BPR(k=32)'."
            + " Inside YAML's [...] or {...}, quote it."
            * cut_at_a_comma
        ) from None
    return ModelSpec(shape[1], shape[2], options)


class _Words(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))


def build_model(text: str, options: dict[str, Any] | None = None, /, **shared: Any) -> Recommender:
    """The model that `text` names, with `options` on top, and those `shared` ones that it has."""
    spec = parse_model(text)
    own = spec.options | (options or {})
    if spec.framework is not None:
        return plugins.lookup("framework", spec.framework).build(spec.name, own, shared)
    model_class = plugins.lookup("model", spec.name)
    taken = {n: v for n, v in shared.items() if n in model_class.options_class.model_fields}
    return model_class(**taken | own)
