"""Checks of options, with messages that name them."""

from numbers import Integral, Real
from typing import Any


def number(name: str, value: object, low: float, high: float) -> float:
    if type(value) not in (int, float) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not low <= (checked := float(value)) <= high:  # type: ignore[arg-type]
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return checked


def check_count(name: str, value: object, most: int = 2**31 - 1) -> None:
    """None, or a whole number from 1."""
    if value is not None and not (isinstance(value, int | Integral) and 1 <= int(value) <= most):
        limit = f" to {most}" if most < 2**31 - 1 else ""
        raise ValueError(f"{name} must be a whole number from 1{limit}, not {value!r}")


def one_of(name: str, value: object, choices: list[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
