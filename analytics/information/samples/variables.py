"""The variables of a study as nodes, and which pairs of them may be linked."""

from collections.abc import Mapping
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
import pandas as pd

from interplex.analytics.information.samples.matching import as_labels, by_id
from interplex.analytics.information.samples.tables import Measurements
from interplex.core.errors import InputError, not_found, some
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.nodes import NodeSet, node_frame
from interplex.core.report import Report
from interplex.core.text import TEXT

MOST_VARIABLES = 1_000_000
MOST_LAYERS = 20_000


def check_variable_count(tables: Mapping[str, Measurements]) -> None:
    if (count := sum(len(table.variables) for table in tables.values())) > MOST_VARIABLES:
        raise InputError(f"At most {MOST_VARIABLES:,} variables are allowed, not {count:,}.")


def check_layer_count(count: int) -> None:
    if count > MOST_LAYERS:
        raise InputError(
            f"The pairs of kinds in all contexts make {count:,} layers, and at most "
            f"{MOST_LAYERS:,} are allowed."
        )


def split_labels(tables: Mapping[str, Measurements], split: Any, report: Report) -> pd.Series:
    """The kind of each variable of the one table, by id. `split` may name a column of `var`."""
    if len(tables) > 1:
        raise InputError(f"split divides one table, not {len(tables)}.")
    [table] = tables.values()
    if isinstance(split, str) and table.var is not None:
        if split not in table.var:
            raise not_found("column of var", split, list(map(str, table.var)))
        split = table.var[split]
    labels = as_labels(by_id(table.variables, split, "split"), "split").set_axis(table.variables)
    if len(left_out := labels.index[labels.isna()]):
        report.add("unlabelled_variables", len(left_out))
        report.notes.append(f"Variables with no label, so left out: {some(sorted(left_out))}.")
    return labels


def divided(table: Measurements, labels: pd.Series) -> dict[str, Measurements]:
    own = labels.reindex(table.variables)
    places = own.groupby(own.to_numpy()).indices
    return {str(kind): table.on_variables(places[kind]) for kind in sorted(places, key=str)}


def layers_between(kinds: list[str], between: Any, directed: bool) -> dict[str, tuple[str, str]]:
    """The two kinds that each layer joins."""
    if between is None:
        check_layer_count(len(kinds) ** 2 if directed else len(kinds) * (len(kinds) + 1) // 2)
        between = product(kinds, kinds) if directed else combinations_with_replacement(kinds, 2)
    elif isinstance(between, tuple) and all(isinstance(kind, str) for kind in between):
        between = [between]
    layers: dict[str, tuple[str, str]] = {}
    for pair in between:
        if isinstance(pair, str) or len(pair) != 2:
            raise InputError(f"between must list pairs of kinds, not {pair!r}.")
        first, second = pair
        for kind in pair:
            if kind not in kinds:
                raise not_found("table", kind, kinds)
        if directed or layers.get(f"{second}_{first}") != (second, first):
            name = f"{first}_{second}"
            if layers.setdefault(name, (first, second)) != (first, second):
                raise InputError(f"Two layers would be named {name!r}. Rename a table.")
    if not layers:
        raise InputError("between lists no pair of kinds.")
    return layers


def leading(ids: pd.Index, regulators: Any, report: Report) -> np.ndarray:
    """Whether each variable may lead a pair."""
    if regulators is None:
        return np.ones(len(ids), bool)
    listed = pd.Index([regulators] if isinstance(regulators, str) else list(regulators))
    listed = listed.astype(TEXT).unique().sort_values()
    absent = listed[~listed.isin(ids)]
    if len(absent) == len(listed):
        raise InputError(
            f"None of the {len(listed):,} regulators is a variable: the list has "
            f"{some(listed, 3)}, and the tables have {some(ids, 3)}."
        )
    report.add("regulators", found := len(listed) - len(absent))
    if len(absent):
        report.notes.append(
            f"Found {found:,} of {len(listed):,} regulators. Not found: {some(absent)}."
        )
    return ids.isin(listed)


def listed_pairs(kinds: Mapping[str, NodeSet], pairs: Any, report: Report) -> np.ndarray:
    """The numbers of the two ends of each listed pair.

    An id serves every kind that has it, unless its row names the kind of a table.
    """
    if isinstance(pairs, Layer | Network):
        pairs = pairs.links
    elif not isinstance(pairs, pd.DataFrame | Mapping):
        pairs = list(pairs) if pd.api.types.is_list_like(pairs) else []
    frame = pd.DataFrame(pairs)
    if not {"source", "target"} <= set(frame):
        if frame.shape[1] != 2:
            raise InputError("pairs must be pairs of ids, or a table with source and target.")
        frame = frame.set_axis(["source", "target"], axis=1)
    named = frame.reindex(columns=["source", "target", "source_kind", "target_kind"])
    named = named.astype(TEXT).drop_duplicates()
    variables = node_frame(kinds.values())[["id", "kind"]].reset_index(names="number")
    frame, ids = named[["source", "target"]], variables["id"]
    known = frame["source"].isin(ids) & frame["target"].isin(ids)
    absent = sorted(map(" and ".join, frame[~known].fillna("").to_numpy()[:1000]))
    if not known.any():
        raise InputError(
            f"None of the {len(frame):,} pairs joins two variables: the list has "
            f"{some(absent, 3)}, and the tables have {some(ids, 3)}."
        )
    report.add("listed_pairs", known.sum())
    if absent:
        report.notes.append(
            f"Found {known.sum():,} of {len(frame):,} pairs. Not found: {some(absent, 3)}."
        )
    for end in ("source", "target"):
        named = named.merge(variables.add_prefix(f"{end}."), left_on=end, right_on=f"{end}.id")
        said = named[f"{end}_kind"]
        named = named[~said.isin(list(kinds)) | (said == named[f"{end}.kind"])]
    return named[["source.number", "target.number"]].to_numpy().T


def node_sets(tables: Mapping[str, Measurements], nodes: Any, report: Report) -> dict[str, NodeSet]:
    """The variables, with the columns of `var`, and of one table for all kinds or one for each."""
    ids = {kind: table.variables.astype(TEXT) for kind, table in tables.items()}
    network = Network([NodeSet(kind, pd.DataFrame({"id": own})) for kind, own in ids.items()], ())
    for kind, table in tables.items():
        if table.var is not None and table.var.shape[1]:
            described = table.var.rename(columns={"id": "id_", "kind": "kind_"})
            network = network.with_nodes(described.rename_axis("id").reset_index(), kind=kind)
    given: Mapping[Any, Any] = (
        nodes if isinstance(nodes, Mapping) else {} if nodes is None else {None: nodes}
    )
    for kind in sorted(given, key=lambda kind: kind or ""):
        frame = pd.DataFrame(given[kind])
        if "id" not in frame:
            frame = frame.rename_axis("id").reset_index()
        if "kind" in frame and not frame["kind"].isin(ids).any():
            frame = frame.rename(columns={"kind": "kind_"})
        # Annotations cover more than was measured, and their other rows need not be sound.
        wanted = np.concatenate([own for name, own in ids.items() if kind in (None, name)] or [[]])
        own = frame[frame["id"].astype(TEXT).isin(wanted)].drop_duplicates()
        network = network.with_nodes(own if len(own) else frame, kind=kind)
        report.add("variables_with_attributes", len(own))
    return dict(network.kinds)
