"""Checking a named query's parameters, so that no answer is empty or outdated by mistake."""

import json
from typing import Any

from interplex.core.errors import InputError, check_choice, check_number, not_found, some
from interplex.cypher.encoding.catalog import Catalog, LayerEntry, ResultEntry
from interplex.cypher.queries.named import NAMES, NamedQuery
from interplex.cypher.reading.results import require_current
from interplex.cypher.reading.selection import find_nodes
from interplex.cypher.reading.snapshot import Snapshot

#: The measures that the queries count from the links themselves.
_COUNTED = ("degree", "strength")


def resolve(snapshot: Snapshot, query: NamedQuery, bound: dict[str, Any]) -> dict[str, Any]:
    """Check the values, and fill in those that depend on what is stored."""
    catalog, bound = snapshot.catalog, dict(bound)
    given = {name: one.type for name, one in query.parameters.items() if bound[name] is not None}
    for name, type in given.items():
        if type == "layer":
            bound[name] = _layer(catalog, bound[name])
        elif type == "kind" and bound[name] not in catalog.kinds:
            raise not_found("kind of node", bound[name], catalog.kinds)
        elif type == "id":
            bound[name] = _stored_id(snapshot, bound[name], placed="radius" in given)
        elif type == "change":
            check_choice(name, bound[name], ("gained", "lost", "reweighted"))
        elif type == "measure":
            _check_measure(snapshot, bound[name], bound["family"])
    if "radius" in given:
        check_number("radius", bound["radius"], least=0)
        if ("id" in given) == ({"lat", "lon"} <= given.keys()):
            raise InputError("Give the centre either as id, or as lat and lon.")
        if "lat" in given and not any("lat" in kind.axes for kind in catalog.kinds.values()):
            raise InputError("The nodes have no latitude and longitude. Give the centre as id.")
        catalog.doubt_degrees()
    if "width" in given:
        check_number("width", bound["width"], above=0)
    if "before" in given:
        _check_comparable(catalog.layers[bound["before"]], catalog.layers[bound["after"]])
    if ":PREDICTED" in query.text:
        bound["fit"] = _predictor(snapshot, bound["layer"], bound["fit"])
    elif "fit" in bound:
        bound["fit"] = _fit(snapshot, bound["layer"], bound["fit"]).name
    if ":NULL_LINK" in query.text:
        _check_samples(catalog, bound["layer"], bound["fit"], bound.get("sample", 0))
    if NAMES in bound:
        bound[NAMES] = {kind: x.name_key for kind, x in catalog.kinds.items() if x.name_key}
    return bound


def _layer(catalog: Catalog, wanted: str) -> str:
    """A layer by its name, or by its time or context."""
    at = [name for name, x in catalog.layers.items() if wanted in (x.context, str(x.time or ""))]
    at = [name for name in at if not catalog.layers[name].derived_from] or at
    if wanted in catalog.layers or not at:
        return catalog.layer(wanted).name
    if len(at) > 1:
        raise InputError(f"The layers {some(at)} are all of {wanted}. Name one.")
    return at[0]


def _stored_id(snapshot: Snapshot, id: str, placed: bool) -> str | int:
    """The id as it is stored: a node made in Cypher may have a number."""
    [(ids, positions)] = snapshot.reader.run(
        "UNWIND $ids AS node MATCH (n) WHERE id(n) = node RETURN collect(n.id), count(n.location)",
        ids=find_nodes(snapshot.reader, snapshot.catalog, [id]),
    )
    if placed and not positions:
        raise InputError(f"The node {id!r} has no position.")
    return id if id in ids else ids[0]


def check_alike(first: Catalog, second: Catalog, layer: str | None) -> None:
    """Refuse to compare two datasets' layers of one name that differ in direction."""
    for name in sorted(first.layers.keys() & second.layers.keys()):
        if layer in (None, name) and first.layers[name].directed != second.layers[name].directed:
            raise InputError(
                f"Layer {name!r} is directed in only one of the datasets, so its links cannot be "
                "compared."
            )


def _check_comparable(first: LayerEntry, second: LayerEntry) -> None:
    if first.directed != second.directed or first.kinds() != second.kinds():
        raise InputError(
            f"Layers {first.name!r} and {second.name!r} differ in direction or in their kinds of "
            "node, so their links cannot be compared."
        )


def _check_measure(snapshot: Snapshot, measure: str, family: str | None) -> None:
    timed = [entry for entry in snapshot.catalog.layers.values() if entry.time is not None]
    if not timed:
        raise InputError("No layer of this dataset has a time. Load it with time= or --time.")
    families = dict.fromkeys(entry.family for entry in timed if entry.family)
    if family is not None and family not in families:
        raise not_found("family of layers through time", family, families)
    names = {entry.name for entry in timed if family in (None, entry.family)}
    stored: dict[str, list[ResultEntry]] = {}
    for (what, _, slot), entry in snapshot.catalog.owners().items():
        column, layer, result = json.loads(slot)
        if what == "nodes" and layer in names and result is None:
            stored.setdefault(column, []).append(entry)
    if measure in _COUNTED:
        return
    if measure not in stored:
        unknown = not_found("stored measure", measure, [*_COUNTED, *stored])
        raise type(unknown)(f"{unknown} To store one, run interplex measure with --per-layer.")
    _require_current(snapshot, stored[measure])


def _fit(snapshot: Snapshot, layer: str, name: str | None) -> ResultEntry:
    fits = [one for one in snapshot.catalog.results if one.analysis == "fit" and one.layer == layer]
    whole = [one for one in fits if one.selection is None]
    if name is None and not whole:
        raise InputError(f"Layer {layer!r} has no fit. Run: interplex fit")
    fit = whole[-1] if name is None else snapshot.catalog.result(name, layer)
    _require_current(snapshot, [fit])
    return fit


def _predictor(snapshot: Snapshot, layer: str, name: str | None) -> str:
    """The fit or prediction whose predicted links are meant."""
    stored = {
        owner: entry
        for entry in snapshot.catalog.results
        for type, of_layer, owner in entry.extra
        if (type, of_layer) == ("PREDICTED", layer) and (name or not entry.selection)
    }
    if name is not None and name not in stored:
        _fit(snapshot, layer, name)
        raise InputError(f"Fit {name!r} of layer {layer!r} has no stored predicted links.")
    if not stored:
        raise InputError(f"Layer {layer!r} has no stored predicted links. Run: interplex predict")
    name = list(stored)[-1] if name is None else name
    _require_current(snapshot, [stored[name]])
    return name


def _check_samples(catalog: Catalog, layer: str, fit: str, sample: int) -> None:
    owners = [one for one in catalog.results if ["NULL_LINK", layer, fit] in one.extra]
    if not owners:
        raise InputError(f"Fit {fit!r} of layer {layer!r} has no stored samples.")
    count = owners[0].shown.get("samples")
    if count and not 0 <= sample < count:
        raise InputError(f"sample must be from 0 to {count - 1}, not {sample}.")


def _require_current(snapshot: Snapshot, entries: list[ResultEntry]) -> None:
    """The check reads whole layers, so it is not repeated while nothing at all is committed."""
    reader = snapshot.reader
    state, passed = reader.connection.state(), reader.connection.passed
    check = state, reader.header["revision"], *(entry.key for entry in entries)
    if not state or check not in list(passed):
        # What the snapshot has read so far may be older than that state.
        require_current(Snapshot(reader, snapshot.catalog), entries)
        passed.append(check)
