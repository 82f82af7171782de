"""Read a HyperPyYAML file as data, and build from it only what the caller asks for and allows.

HyperPyYAML's own loader imports and calls whatever any line of the file names.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml

Factories = Mapping[str, Callable[..., Any]]
"""By the names that a file may give them. None may open, write or import what its arguments name."""

_REFERENCE = re.compile(r"<([^<>]+)>")
_ARITHMETIC = re.compile(r"[\d.()\s]+(?:[-+*/]+[\d.()\s]+)+")
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


@dataclass(frozen=True, eq=False)
class _Tagged:
    tag: str
    value: Any


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    def tagged(self, tag: str, node: yaml.Node) -> _Tagged:
        if isinstance(node, yaml.MappingNode):
            return _Tagged(tag, self.construct_mapping(node, deep=True))
        if isinstance(node, yaml.SequenceNode):
            return _Tagged(tag, self.construct_sequence(node, deep=True))
        return _Tagged(tag, node.value)


_Loader.add_multi_constructor("!", _Loader.tagged)
# HyperPyYAML reads YAML 1.2, in which 1e-06 is a number. To PyYAML it is a string.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def lazy_factories(*names: str) -> Factories:
    """The classes and functions of these names, each imported only if a file uses it."""

    def call(name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return resolve_name(name)(*arguments, **keywords)

    return {name: partial(call, name) for name in names}


class Hyperparams:
    def __init__(self, path: Path, factories: Factories) -> None:
        self._name, self._factories = path.name, factories
        self._tree = yaml.load(path.read_text(encoding="utf-8"), _Loader)
        self._built: dict[_Tagged, Any] = {}

    def build(self, *keys: str) -> Any:
        """The item that the keys lead to, and what that refers to. The rest of the file stays data."""
        item = self._tree
        for key in keys:
            item = item[key]
        return self._value(item)

    def _value(self, item: Any) -> Any:
        if isinstance(item, dict):
            return {key: self._value(each) for key, each in item.items()}
        if isinstance(item, list):
            return [self._value(each) for each in item]
        if not isinstance(item, _Tagged):
            return item
        # Two references to one item are to one object.
        if item not in self._built:
            self._built[item] = self._follow(item.value) if item.tag == "ref" else self._construct(item)
        return self._built[item]

    def _follow(self, text: str) -> Any:
        def target(reference: re.Match[str]) -> Any:
            return self.build(*re.findall(r"[^\[\]]+", reference[1]))

        if whole := _REFERENCE.fullmatch(text):
            return target(whole)
        text = _REFERENCE.sub(lambda reference: str(target(reference)), text)
        return _calculate(ast.parse(text, mode="eval").body) if _ARITHMETIC.fullmatch(text) else text

    def _construct(self, item: _Tagged) -> Any:
        kind, _, name = item.tag.partition(":")
        if kind not in ("new", "name") or name not in self._factories:
            raise ValueError(f"{self._name} asks for !{item.tag}, which is not allowed")
        given, factory = self._value(item.value or {}), self._factories[name]
        call = partial(factory, **given) if isinstance(given, dict) else partial(factory, *given)
        return call() if kind == "new" else call


def _calculate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_calculate(left), _calculate(right))
    raise ValueError(f"{ast.unparse(node)} is not plain arithmetic")
