"""Parsed YAML or JSON to frozen dataclasses and back, with errors that name the key.

A validation library would do this, but the robot's own computer has only NumPy and YAML.
"""

import math
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from qual_learner.core.errors import InputError, suggest

Record = TypeVar("Record")

_NOUNS = {float: "a finite number", int: "a whole number", str: "text", bool: "true or false"}
_hints = cache(get_type_hints)


def from_plain(kind: type[Record], data: object, where: str = "") -> Record:
    """Build a dataclass from nested dicts and lists. `where` is the key path so far."""
    record: Record = _convert(kind, data, where)
    return record


def to_plain(value: Any) -> Any:
    """Turn a dataclass into nested dicts and lists, leaving out what is unset."""
    if is_dataclass(value):
        items = ((field, getattr(value, field.name)) for field in fields(value))
        return {
            _key(field.name): to_plain(item)
            for field, item in items
            if not (item == field.default and (item is None or item is False or item == ""))
        }
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    return value


def _key(field_name: str) -> str:
    return field_name.rstrip("_")  # `from_` is written `from`


def _mismatch(where: str, expected: str, data: object) -> InputError:
    found = {dict: "keys and values", list: "a list", NoneType: "nothing"}.get(type(data))
    return InputError(
        f"{where or 'the top level'}: expected {expected}, found {found or repr(data)[:60]}."
    )


def _convert(kind: Any, data: object, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return None if data is None else _convert(present, data, where)
    if origin is Literal:
        for choice in arguments:
            if str(data).casefold() == str(choice).casefold():
                return choice
        raise _mismatch(where, "one of " + ", ".join(map(str, arguments)), data)
    if origin is tuple:
        return _convert_list(arguments, data, where)
    if origin is Mapping or is_dataclass(kind):
        if not isinstance(data, dict):
            raise _mismatch(where, "keys and values", data)
        prefix = f"{where}." if where else ""
        if origin is Mapping:
            return {str(k): _convert(arguments[1], v, f"{prefix}{k}") for k, v in data.items()}
        return _convert_fields(kind, data, prefix)
    return _convert_scalar(kind, data, where)


def _convert_list(kinds: tuple[Any, ...], data: object, where: str) -> tuple[Any, ...]:
    if not isinstance(data, list):
        raise _mismatch(where, "a list", data)
    if kinds[-1] is Ellipsis:
        kinds = kinds[:1] * len(data)
    if len(kinds) != len(data):
        raise InputError(f"{where}: expected {len(kinds)} items, found {len(data)}.")
    return tuple(_convert(kind, data[i], f"{where}[{i}]") for i, kind in enumerate(kinds))


def _convert_fields(kind: Any, data: dict[Any, Any], prefix: str) -> Any:
    known = {_key(field.name): field for field in fields(kind)}
    for key in data:
        if key not in known:
            raise InputError(f"{prefix}{key}: unknown key. {suggest(str(key), known)}")
    arguments = {}
    for key, field in known.items():
        if key in data:
            arguments[field.name] = _convert(_hints(kind)[field.name], data[key], prefix + key)
        elif field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f"{prefix}{key}: this key is required.")
    try:
        return kind(**arguments)
    except InputError as error:  # a record's own check names a key within the record
        raise InputError(f"{prefix}{error}") from None


def _convert_scalar(kind: type, data: object, where: str) -> object:
    if kind is float and isinstance(data, int | float | str) and not isinstance(data, bool):
        try:
            number = float(data)  # YAML 1.1 reads 1e-3 as text
        except (ValueError, OverflowError):
            number = math.nan
        if math.isfinite(number):
            return number
    elif kind is int and isinstance(data, float) and data.is_integer():
        return int(data)
    elif type(data) is kind:
        return data
    raise _mismatch(where, _NOUNS[kind], data)


def require_positive(record: object, *names: str) -> None:
    """Refuse a record in which any of these fields is zero or less."""
    for name in names:
        if (value := getattr(record, name)) is not None and value <= 0:
            raise InputError(f"{name}: expected a number above 0, found {value}.")


def require_not_negative(record: object, *names: str) -> None:
    """Refuse a record in which any of these fields is below zero."""
    for name in names:
        if (value := getattr(record, name)) is not None and value < 0:
            raise InputError(f"{name}: expected 0 or more, found {value}.")
