"""A model as a tree of JSON nodes, with its numeric arrays kept beside it.

A dataclass is stored as its fields and rebuilt by its constructor, whose checks therefore run. Any
other registered class is stored as its attributes, and rebuilt without running anything.
"""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from oddsmith.arrays import AnyArray
from oddsmith.data.columns import is_from
from oddsmith.errors import ModelFileError
from oddsmith.modelfile import registry


def pack(value: Any, arrays: dict[str, AnyArray]) -> Any:
    """The JSON node for `value`. Its numeric arrays are added to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if tag := registry.tag_of(type(value)):
        fields = {name: pack(field, arrays) for name, field in _fields(value).items()}
        return {"class": tag, "fields": fields}
    if isinstance(value, list | range | set | frozenset):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [pack(item, arrays) for item in items]
    if isinstance(value, tuple):
        return {"tuple": pack(list(value), arrays)}
    if is_from("pandas", "Series", value) and value.dtype.kind == "f":
        value = dict(value)  # shares by class, which must keep their names
    if isinstance(value, Mapping):
        return {"keys": pack(list(value), arrays), "values": pack(list(value.values()), arrays)}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # an option that the fit has used up
    if hasattr(value, "__array__"):
        return _pack_array(np.asarray(value), arrays)
    raise ModelFileError(
        f"A model file cannot hold a {type(value).__name__}: it takes only oddsmith's own models, "
        "so that loading one runs no code. Use one of those, or keep this model with pickle."
    )


def unpack(node: Any, arrays: Mapping[str, AnyArray]) -> Any:
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [unpack(item, arrays) for item in node]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(unpack(items, arrays))
        case {"keys": list(keys), "values": list(values)}:
            return dict(zip(unpack(keys, arrays), unpack(values, arrays), strict=True))
        case {"array": str(name)}:
            return arrays[name]
        case {"labels": list(items), "shape": list(shape), "text": bool(text)}:
            return np.array(unpack(items, arrays), dtype=str if text else object).reshape(shape)
        case {"class": str(tag), "fields": dict(fields)}:
            return _build(tag, {name: unpack(field, arrays) for name, field in fields.items()})
    raise ValueError("an unknown kind of value")


def _fields(instance: Any) -> Mapping[str, Any]:
    if dataclasses.is_dataclass(instance):
        return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
    return {
        name: field for name, field in vars(instance).items() if _is_plain(type(instance), name)
    }


def _is_plain(kind: type, name: str) -> bool:
    """Neither a cache nor something that would hide a method."""
    return not hasattr(kind, name)


def _pack_array(array: AnyArray, arrays: dict[str, AnyArray]) -> Any:
    if array.dtype.kind in "biuf":
        name = str(len(arrays))
        arrays[name] = np.asarray(array, order="C")
        return {"array": name}
    items = pack(array.ravel().tolist(), arrays)
    return {"labels": items, "shape": list(array.shape), "text": array.dtype.kind == "U"}


def _build(tag: str, fields: dict[str, Any]) -> Any:
    kind = registry.class_named(tag)
    if kind is None:
        raise ValueError(f"the unknown class {tag!r}")
    if dataclasses.is_dataclass(kind):
        return kind(**fields)
    if not all(_is_plain(kind, name) for name in fields):
        raise ValueError(f"a field that {tag} cannot have")
    instance: Any = object.__new__(kind)
    if hasattr(kind, "get_params"):  # options newer than the file take their defaults
        options = inspect.signature(kind).parameters.values()
        vars(instance).update({o.name: o.default for o in options if o.default is not o.empty})
    vars(instance).update(fields)
    return instance
