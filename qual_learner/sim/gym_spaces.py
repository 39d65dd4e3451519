"""Gymnasium's spaces as named numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from qual_learner.core.errors import InputError
from qual_learner.core.robot import Motor

MOST_VARIABLES = 500
MOST_CHOICES = 64  # a larger set of whole numbers is treated as a range

_NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def variable_names(space: spaces.Space[Any], letter: str) -> list[str]:
    """Name each number in a space: by a Dict's keys, or else `letter` and its place."""
    leaves = list(_leaves(space, ""))
    sizes = [int(np.prod(leaf.shape or ())) for _, leaf in leaves]
    if sum(sizes) > MOST_VARIABLES:
        raise InputError(
            f"a space holds {sum(sizes):,} numbers, and the most is {MOST_VARIABLES}. "
            "Wrap the environment so that it gives measurements and not pictures."
        )
    if not isinstance(space, spaces.Dict):
        return [f"{letter}{place}" for place in range(sum(sizes))]
    return [
        key if size == 1 else f"{key}_{place}"
        for (key, _), size in zip(leaves, sizes, strict=True)
        for place in range(size)
    ]


def motors_of(space: spaces.Space[Any]) -> Iterator[Motor]:
    """Describe each number of an action. An unbounded one is tried within 1 of zero."""
    for _, leaf in _leaves(space, ""):
        whole = not isinstance(leaf, spaces.Box) or leaf.dtype.kind != "f"
        for low, high in zip(*_limits(leaf), strict=True):
            low = low if np.isfinite(low) else min(high, 0.0) - 1
            high = high if np.isfinite(high) else max(low, 0.0) + 1
            if low == high or (whole and high - low < MOST_CHOICES):
                yield Motor(values=tuple(np.arange(low, high + 0.5).tolist()))
            else:
                yield Motor(bounds=(low, high))


def flatten(space: spaces.Space[Any], value: Any) -> list[float]:
    """List an observation's numbers, in the order of their names."""
    if isinstance(space, spaces.Dict):
        return [x for key, inner in space.spaces.items() for x in flatten(inner, value[key])]
    if isinstance(space, spaces.Tuple):
        return [x for inner, item in zip(space, value, strict=True) for x in flatten(inner, item)]
    numbers: list[float] = np.asarray(value, dtype=float).ravel().tolist()
    return numbers


def unflatten(space: spaces.Space[Any], numbers: Iterator[float]) -> Any:
    """Build an action from its numbers, in the order of their names."""
    if isinstance(space, spaces.Dict):
        return {key: unflatten(inner, numbers) for key, inner in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(unflatten(inner, numbers) for inner in space)
    if isinstance(space, spaces.Discrete):
        return round(next(numbers))
    shape = space.shape or ()
    values = np.fromiter(numbers, float, count=int(np.prod(shape))).reshape(shape)
    return (values if np.dtype(space.dtype).kind == "f" else values.round()).astype(space.dtype)


def _leaves(space: spaces.Space[Any], key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for name, inner in parts:
            yield from _leaves(inner, f"{key}_{name}" if key else str(name))
    elif isinstance(space, _NUMERIC):
        yield key, space
    else:
        raise InputError(
            f"a {type(space).__name__} space has no fixed set of numbers. Expected Box, Discrete, "
            "MultiDiscrete or MultiBinary, or a Dict or Tuple of them."
        )


def _limits(leaf: Any) -> tuple[list[float], list[float]]:
    if isinstance(leaf, spaces.Box):
        # Whole numbers have no infinity, so theirs is stored as the type's extreme.
        low = np.where(leaf.bounded_below, leaf.low, -np.inf)
        high = np.where(leaf.bounded_above, leaf.high, np.inf)
    elif isinstance(leaf, spaces.MultiBinary):
        low, high = np.zeros(leaf.shape), np.ones(leaf.shape)
    else:
        low = leaf.start
        high = low + (leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec) - 1
    return flatten(leaf, low), flatten(leaf, high)
