"""The exceptions that Interplex raises, and the wording that they share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice


class InterplexError(Exception):
    """The root of every error that Interplex raises on purpose."""


class InputError(InterplexError, ValueError):
    """A file, a table or an option cannot be used as given."""


class NotFoundError(InterplexError, LookupError):
    """No dataset, layer, node or result has the given name."""


class FitError(InterplexError):
    """A model has no solution on these data, or the solver missed its tolerance."""


class StoreError(InterplexError):
    """The database cannot be reached, or refuses the request."""


class StaleError(StoreError):
    """A result rests on data that have since changed."""


def some(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values for a message."""
    first = [repr(str(value)) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def not_found(what: str, name: object, known: Collection[str]) -> NotFoundError:
    """Make the error for a mistyped name, with the nearest right one."""
    folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(str(name).casefold(), folded, n=1)
    if nearest:
        hint = f"Did you mean {folded[nearest[0]]!r}?"
    else:
        hint = f"There are: {some(known, 10)}." if len(known) else "There are none."
    return NotFoundError(f"No {what} is named {name!r}. {hint}")


def check_choice(option: str, value: object, allowed: Collection[str]) -> None:
    """Refuse a value that is not among those allowed."""
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{option} must be one of {some(allowed, 30)}, not {value!r}.")


def check_count(option: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and value.__index__() > most:
        raise InputError(f"{option} must be at most {most:,}, not {value.__index__():,}.")
