"""The one error that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_CHOICES_LISTED = 20


class InputError(ValueError):
    """Bad input. The message names the file, the place and the mend."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """Say what could have been written in place of `name`, to end an error message."""
    by_folded = {choice.casefold(): choice for choice in choices}
    listed = list(by_folded.values())
    shown = ", ".join(listed[:_MOST_CHOICES_LISTED]) or "none"
    if len(listed) > _MOST_CHOICES_LISTED:
        shown += f" and {len(listed) - _MOST_CHOICES_LISTED} more"
    near = get_close_matches(name.casefold(), by_folded, n=1)
    guess = f"Did you mean '{by_folded[near[0]]}'? " if near else ""
    return f"{guess}Choices: {shown}."


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Begin the message of any InputError with the file or the key that was being read."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
