"""The place of layers in time: which are of one time, and which follow each other."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any

import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.layer import Layer, Time


def by_time(layers: Iterable[Layer]) -> dict[Any, list[Layer]]:
    """The layers of each time, earliest first."""
    at = defaultdict(list)
    for layer in layers:
        if layer.time is not None:
            at[comparable(layer.time)].append(layer)
    try:
        return dict(sorted(at.items()))
    except TypeError:
        raise InputError("The layers' times are of different types. Choose some layers.") from None


def by_family(layers: list[Layer]) -> dict[str | None, Layer]:
    """Each family's one layer, among those of one time. Layers without a family count as one."""
    found = {layer.family: layer for layer in layers}
    for family, last in found.items():
        if len(alike := [one.name for one in layers if one.family == family]) > 1:
            raise InputError(
                f"The layers {some(alike)} are all of {time_text(last.time)}. Name one, or leave "
                "the others out of layers= (--layer)."
            )
    return found


def comparable(time: Time) -> Time:
    return pd.Timestamp(time) if isinstance(time, date) else time


def time_text(time: object) -> str:
    return time.isoformat().removesuffix("T00:00:00") if isinstance(time, date) else str(time)
