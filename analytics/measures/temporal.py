"""Networks through time: the links that change, and a measure at each time."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from interplex.analytics.kernels.parallel import settle_seed
from interplex.analytics.measures.catalogue import find_measure, measure, options_of
from interplex.analytics.measures.findings import ratio
from interplex.analytics.measures.representation.flat import named_pairs, names_at
from interplex.analytics.measures.representation.times import (
    by_family,
    by_time,
    comparable,
    time_text,
)
from interplex.analytics.measures.results import LayerNames, chosen
from interplex.core.errors import InputError, not_found
from interplex.core.layer import Layer, Time
from interplex.core.network import Network, as_network
from interplex.core.results import Record, Result

_CHANGES = ["gained", "lost", "reweighted"]
#: The name that stands for a layer at a time when it does not exist.
_ABSENT = ""
#: Weights that differ by less than this share are equal but for rounding.
_ROUNDING = 1e-12


class Changes(Result):
    """What `changes` finds."""

    #: The links that only the later layer has, summed over the steps.
    gained: int
    #: Those that only the earlier layer has.
    lost: int
    #: Those that both have, with different weights.
    reweighted: int
    #: Those that both have, with the same weight.
    unchanged: int
    #: For each two layers: their names as `before` and `after`, the later one's `time`, the four
    #: counts, and `jaccard`, the share of their pairs that both link. A layer that does not exist
    #: at one of the times has the name "" then, and no links.
    steps: pd.DataFrame
    #: `before`, `after`, `source`, `target`, `change`, `weight_before` and `weight_after`. Where
    #: ids are only numbers, also `source_name` and `target_name`.
    links: pd.DataFrame


class Timeline(Result):
    """What `through_time` finds. `frames()` also has the measure's other tables, by time."""

    #: A row for each `time`, with the measure's single values.
    series: pd.DataFrame
    #: For a measure of nodes: `time`, `id`, `kind` and its values.
    nodes: pd.DataFrame


def changes(
    data: Network,
    before: str | Time | None = None,
    after: str | Time | None = None,
    *,
    layers: LayerNames = None,
    name: str | None = None,
) -> Changes:
    """The links that are gained, lost and reweighted between two layers or times.

    Parameters
    ----------
    data : Network
        The network.
    before, after : str, number or date, optional
        The names of two layers, or two times, at which each layer is compared with itself. By
        default, each time is compared with the next.
    layers : str or list of str, optional
        The layers among which times are looked up.
    name : str, optional
        What the result is stored as. By default "changes", then `before` and `after`.

    Returns
    -------
    Changes

    Examples
    --------
    >>> rows = pd.DataFrame({"source": "a", "target": list("bcbd"), "year": [1, 1, 2, 2]})
    >>> found = ip.changes(ip.read_network(rows, time="year"), 1, 2)
    >>> found.links[["source", "target", "change"]]
      source target  change
    0      a      d  gained
    1      a      c    lost
    """
    steps = _steps(as_network(data), before, after, layers)
    counts, links = zip(*(_compare(*step) for step in steps), strict=True)
    table = pd.DataFrame(counts)
    if all(later.time is not None for _, later in steps):
        table.insert(2, "time", _time_column([later.time for _, later in steps]))
    inputs = tuple(
        dict.fromkeys(layer for step in steps for layer in step if layer.name != _ABSENT)
    )
    asked = {} if before is None else {"before": time_text(before), "after": time_text(after)}
    record = Record(
        "changes",
        name or "_".join(["changes", *asked.values()]),
        inputs,
        summary={key: int(table[key].sum()) for key in [*_CHANGES, "unchanged"]},
        options=asked,
        tables={"steps": table, "links": pd.concat(links, ignore_index=True)},
    )
    return Changes(record)


def through_time(
    data: Network,
    which: str,
    *,
    layers: LayerNames = None,
    name: str | None = None,
    **options: object,
) -> Timeline:
    """Take a measure at each time, on the layers of that time together.

    Parameters
    ----------
    data : Network
        A network whose layers have times. A layer without one takes part at every time.
    which : str
        The measure, as for `ip.measure`.
    layers : str or list of str, optional
        The layers to use. By default, all but aggregates, backbones and projections.
    name : str, optional
        What the result is stored as. By default the measure's name, then "through_time".
    **options
        Those of the measure's own function.

    Returns
    -------
    Timeline

    Examples
    --------
    >>> rows = pd.DataFrame({"source": "a", "target": list("bbc"), "year": [2019, 2020, 2020]})
    >>> found = ip.through_time(ip.read_network(rows, time="year"), "degree")
    >>> found.series[["time", "max_degree"]]
       time  max_degree
    0  2019           1
    1  2020           2
    """
    which, network = find_measure(which), chosen(data, layers)
    given: dict[str, Any] = dict(options)
    if "seed" in options_of(which):
        given["seed"] = settle_seed(given.get("seed"))
    at = _by_time(network)
    always = [layer.name for layer in network if layer.time is None]
    records = [
        measure(data, which, layers=[*(one.name for one in own), *always], **given).record()
        for own in at.values()
    ]
    parts: dict[str, dict] = defaultdict(dict)
    for time, record in zip(_time_column(list(at)), records, strict=True):
        for key, frame in record.frames().items():
            if key == "nodes":
                # Most nodes of a long series take no part at any one time.
                values = {column for part in record.node_values for column in part.columns}
                frame = frame.dropna(how="all", subset=list(values))
            parts["series" if key == "summary" else key][time] = frame
    tables = {
        key: pd.concat(frames, names=["time"]).reset_index(0).reset_index(drop=True)
        for key, frames in parts.items()
    }

    def joined(part: str) -> tuple:
        return tuple(dict.fromkeys(each for record in records for each in getattr(record, part)))

    return Timeline(
        Record(
            "timeline",
            name or f"{which}_through_time",
            joined("inputs"),
            options=records[0].options,
            tables={"series": pd.DataFrame({"time": _time_column(list(at))})} | tables,
            # The values of several layers together have no name of their own in the graph.
            node_values=tuple(part for part in joined("node_values") if part.layer is not None),
            node_columns=joined("node_columns"),
            link_columns=joined("link_columns"),
        )
    )


def _by_time(network: Network) -> dict[Any, list[Layer]]:
    if not (at := by_time(network)):
        raise InputError("No layer has a time. Name the column that holds it: time= (--time).")
    return at


def _time_column(times: list) -> pd.Series:
    return pd.Series(list(map(comparable, times)))


def _steps(
    network: Network, before: str | Time | None, after: str | Time | None, layers: LayerNames
) -> list[tuple[Layer, Layer]]:
    if (before is None) != (after is None):
        raise InputError("Give both before and after, or neither.")
    if isinstance(before, str) and isinstance(after, str):
        named = before in network and after in network
        if named or all(layer.time is None for layer in network):
            return [(network[before], network[after])]
    at = _by_time(chosen(network, layers))
    moments = list(at.values())
    if before is not None:
        known = {time_text(time): own for time, own in at.items()}
        known |= {one.context: own for own in moments for one in own if one.context}
        known |= {layer.name: [layer] for layer in network}
        moments = [at.get(time) or known.get(time_text(time)) or [] for time in (before, after)]
        for time, own in zip((before, after), moments, strict=True):
            if not own:
                raise not_found("layer or time", time_text(time), known)
        for side, time in enumerate((before, after)):
            if isinstance(time, str) and time in network:
                moments[1 - side] = [_counterpart(network[time], moments[1 - side])]
                return [(moments[0][0], moments[1][0])]
    if len(moments) < 2:
        raise InputError("The layers have only one time, so nothing can change.")
    return [step for earlier, later in pairwise(moments) for step in _matched(earlier, later)]


def _counterpart(named: Layer, others: list[Layer]) -> Layer:
    """The layer of another time that a named one is compared with."""
    kin = [one for one in others if one.family == named.family]
    if not kin and (named.family is not None or len(others) > 1):
        raise InputError(
            f"No layer of {time_text(others[0].time)} is of the family of {named.name!r}. "
            f"Name one, such as {others[0].name!r}."
        )
    return by_family(kin)[named.family] if kin else others[0]


def _matched(earlier: list[Layer], later: list[Layer]) -> list[tuple[Layer, Layer]]:
    """Pair the layers of two times by family. One that is absent at a time has no links then."""
    if len(earlier) == len(later) == 1 and earlier[0].family is None:
        return [(earlier[0], later[0])]
    sides = [by_family(own) for own in (earlier, later)]
    families = sides[0] | sides[1]
    for side, own in zip(sides, (earlier, later), strict=True):
        for family in families.keys() - side.keys():
            side[family] = families[family].keep(np.empty(0, int), name=_ABSENT, time=own[0].time)
    return [(sides[0][family], sides[1][family]) for family in families]


def _compare(earlier: Layer, later: Layer) -> tuple[dict[str, Any], pd.DataFrame]:
    if earlier.pair_shape[:3] != later.pair_shape[:3]:
        raise InputError(
            f"Layers {earlier.name!r} and {later.name!r} differ in their kinds of node or in "
            "direction. For the second, use Network.to_undirected first."
        )
    was = pd.Index(earlier.keys).get_indexer(later.keys)
    lost = np.setdiff1d(np.arange(len(earlier)), was)
    old, new = np.append(earlier.weight, np.nan)[was], later.weight
    differ = ~np.isclose(old, new, rtol=_ROUNDING, atol=0)
    change = np.r_[np.where(was < 0, 0, 2)[differ], np.full(len(lost), 1)]
    source = np.r_[later.source[differ], earlier.source[lost]]
    target = np.r_[later.target[differ], earlier.target[lost]]
    names = {"before": earlier.name, "after": later.name}
    columns: dict[str, Any] = names | dict(named_pairs(later, source, target))
    columns |= {
        "change": names_at(_CHANGES, change),
        "weight_before": np.r_[old[differ], earlier.weight[lost]],
        "weight_after": np.r_[new[differ], np.full(len(lost), np.nan)],
    }
    counts = dict(zip(_CHANGES, np.bincount(change, minlength=3), strict=True))
    jaccard = ratio(np.count_nonzero(was >= 0), len(later) + len(lost))
    links = pd.DataFrame(columns).sort_values(["change", "source", "target"])
    return names | counts | {"unchanged": np.count_nonzero(~differ), "jaccard": jaccard}, links
