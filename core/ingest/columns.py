"""Which column of a table plays which role."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from interplex.core.errors import InputError, check_choice, some
from interplex.core.ingest.endpoints import (
    likely_endpoints,
    measured_endpoint,
    share_ids,
    without_suffixes,
)
from interplex.core.ingest.rows import Rows, among, as_text, text_series
from interplex.core.report import Report
from interplex.core.text import TEXT

#: For each role, the column that the user names for it, or None to leave the role empty.
Naming = Mapping[str, str | None]

# The usual names of each role, as `fold` gives them. The role's own name wins over the others.
LINK_ROLES = {
    "source": "source from src origin sourceid fromid fromnode fromnodeid sourcenode nodefrom "
    "originid regulator regulatorvalues tf sender",
    "target": "target to dst dest destination targetid toid tonode tonodeid targetnode nodeto "
    "destinationid destid targetvalues receiver recipient",
    "weight": "weight weights w value count strength score combinedscore mi mivalues importance",
    "layer": "layer layerid layername layerlabel relation airline carrier",
    "source_kind": "sourcekind",
    "target_kind": "targetkind",
    "source_layer": "sourcelayer fromlayer layerfrom",
    "target_layer": "targetlayer tolayer layerto",
    "directed": "directed",
    "layer_family": "layerfamily",
    "layer_time": "layertime",
    "derived_from": "",
}
NODE_ROLES = {
    "id": "id nodeid node vertex actor",
    "kind": "kind",
    "lat": "lat latitude nodelat stoplat latitudedeg",
    "lon": "lon lng long longitude nodelong nodelon stoplon longitudedeg",
    "x": "x nodex",
    "y": "y nodey",
    "z": "z nodez",
}

#: Names of the source that give its links a direction.
_REGULATORS = ("regulator", "regulatorvalues", "tf")
_NAME_THE_ENDPOINTS = (
    "Name them with columns={'source': NAME, 'target': NAME} "
    "(--column source=NAME --column target=NAME)."
)
MATRIX_HINT = "For a matrix, pass format='adjacency' or 'biadjacency' (--format)."
_OPPOSITES = [("from", "to"), ("source", "target"), ("origin", "destination"), ("origin", "dest")]


def fold(name: object) -> str:
    """A column's name without case, spaces, punctuation or a unit in brackets."""
    return re.sub(r"\([^()]*\)\s*$|[\W_]", "", str(name).casefold())


def check_naming(naming: Naming | None, time: str | None = None) -> Naming:
    """The user's roles. The column of `time` joins them, so that it is taken for no other."""
    if not isinstance(naming, Mapping | None):
        raise InputError(f"columns must map roles to column names, not be {naming!r}.")
    for role in naming or ():
        check_choice("A role in columns", role, [*LINK_ROLES, *NODE_ROLES])
    return {**(naming or {}), **({} if time in (None, "layer") else {"time": time})}


def find_roles(names: Iterable[str], roles: dict[str, str], naming: Naming) -> dict[str, list[str]]:
    """For each role, the columns that are its best candidates."""
    folded = {name: fold(name) for name in names}
    named = {fold(name) for role, name in naming.items() if role in (*roles, "time") and name}
    found = {}
    for role, usual in roles.items():
        wanted = naming.get(role, role)
        free = {n: f for n, f in folded.items() if role in naming or f not in named}
        same = [name for name in free if wanted is not None and free[name] == fold(wanted)]
        found[role] = [name for name in same if name == wanted] or same
        if not same and role not in naming:
            alike = [name for name in free if free[name] in usual.split()]
            # Of `Origin` and `OriginID`, the first is the one that people read.
            twins = {free[name] + "id" for name in alike}
            found[role] = [name for name in alike if free[name] not in twins]
    return {role: names for role, names in found.items() if names}


def name_links(rows: Rows, naming: Naming, report: Report) -> Rows:
    """Give the columns of a table of links the names of their roles."""
    found = find_roles(_names(rows), LINK_ROLES, naming)
    if "source" not in naming and "target" not in map(fold, found.get("target", ["target"])):
        # Beside `from` and `to`, a column `source` tells where the data came from.
        rest = [name for name in rows.frame if not fold(name).startswith("source")]
        rivals = find_roles(rest, LINK_ROLES, naming).get("source")
        found |= {"source": rivals} if rivals else {}
    taken = {fold(name) for names in found.values() for name in names} | {fold(naming.get("time"))}
    others = [name for name in rows.frame if fold(name) not in taken]
    unnamed = not {"source", "target"} & {*found, *naming}
    if unnamed:
        pair = paired_endpoints(others) or (others if len(others) == 2 else [])
        if not pair:
            raise _no_endpoints(rows)
        found |= {"source": pair[:1], "target": pair[1:]}
    for name in others:
        # Gephi gives the direction in a column `Type`.
        if fold(name) == "type" and "directed" not in found | dict(naming) and len(rows):
            values = rows.frame[name].astype(TEXT)
            if values.head(1).str.lower().isin(["directed", "undirected"]).all():
                found["directed"] = [name]
    named = _rename(rows, found, LINK_ROLES, naming, ("source", "target"), report)
    pair = found["source"] + found["target"]
    if unnamed and (cause := measured_endpoint(named)):
        raise InputError(
            f"If {rows.origin} were links between {some(pair)}, {cause}. {MATRIX_HINT} For links, "
            f"the columns of their endpoints are needed. {_NAME_THE_ENDPOINTS}"
        )
    named = without_suffixes(named, report)
    if not {"source", "target"} & {*naming, *map(fold, pair)}:
        _refuse_better_endpoints(rows, named, pair)
    if fold(pair[0]) in _REGULATORS and "directed" not in found:
        report.notes.append(f"{rows.origin}: links lead from {pair[0]!r} to {pair[1]!r}.")
        named = named.assign(directed="true")
    return named


def _no_endpoints(rows: Rows) -> InputError:
    pair = likely_endpoints(rows.frame)
    cells = [as_text(column).to_pylist() for _, column in rows.frame.iloc[:5, 1:30].items()]
    matrix = len(cells) > 1 and all(
        re.fullmatch(r"[-+\d.,eE ]*|NA|NaN", cell) for column in cells for cell in column
    )
    advice = f" {some(pair)} share their ids." if pair else ""
    # Given its endpoints alone, a table of flows would be read as unweighted and undirected.
    advice += (
        " Name a column of weights in the same way (--column weight=NAME), and pass directed=True "
        "(--directed) if the links have a direction."
    )
    return InputError(
        f"{rows.origin} has no column for the source and the target. {_NAME_THE_ENDPOINTS} "
        f"Its columns: {some(rows.frame, 20)}.{f' {MATRIX_HINT}' if matrix else advice}"
    )


def _refuse_better_endpoints(rows: Rows, named: Rows, pair: list[str]) -> None:
    """Endpoints that share no ids are a wrong guess, if two other columns share most."""
    source, target = named.frame["source"], named.frame["target"]
    if rows.frame.shape[1] > 2 and len(rows) and not share_ids(source, target):
        # Small counts and flags share their values too, but have few.
        least = max(3, *(len(as_text(ids.head(1000)).unique()) // 2 for ids in (source, target)))
        if (better := likely_endpoints(rows.frame, least)) and {*better} != {*pair}:
            raise InputError(
                f"In {rows.origin}, {some(pair)} share no ids, but {some(better)} share most. "
                f"Which are the endpoints of the links? {_NAME_THE_ENDPOINTS}"
            )


def paired_endpoints(names: Iterable[str]) -> list[str]:
    """The first two names such as `gene1` and `gene2`, or `from_stop` and `to_stop`."""
    folded = {fold(name): name for name in names}
    for key, name in folded.items():
        twins = [key[:-1] + {"1": "2", "a": "b"}.get(key[-1:], "?")]
        twins += [key.replace(start, end, 1) for start, end in _OPPOSITES if start in key]
        for twin in twins:
            # With a `gene3` as well, they are two of a series.
            if len(key) > 2 and twin in folded and key[:-1] + "3" not in folded:
                return [name, folded[twin]]
    return []


def name_nodes(rows: Rows, naming: Naming, report: Report, ids: pd.Index) -> Rows:
    """Give the columns of a table of nodes the names of their roles.

    The column of ids is `id`, or one of a usual name that holds some of `ids`, or else the one
    that holds most.
    """
    found = find_roles(_names(rows), NODE_ROLES, naming)
    usual = found.get("id", [])
    if "id" not in naming and list(map(fold, usual)) != ["id"]:

        def held(name: str) -> int:
            return among(ids, text_series(as_text(rows.frame[name])).str.strip()).sum()

        hits = {name: held(name) for name in usual}
        if not hits or (len(ids) and not any(hits.values())):
            hits |= {name: held(name) for name in rows.frame}
        most = max(hits.values(), default=0)
        if most or len(hits) == 1:
            first, *rest = (name for name in hits if hits[name] == most)
            # Cytoscape's `name` and `shared name` are the same column twice.
            found["id"] = [first, *(n for n in rest if not rows.frame[n].equals(rows.frame[first]))]
    if ("lat" in found) != ("lon" in found):
        [name, *_] = found.get("lat") or found["lon"]
        if fold(name) != "long":
            raise InputError(
                f"{rows.origin} has the column {name!r}, but a position needs both lat and lon. "
                f"Name the other with columns= (--column). Its columns: {some(rows.frame, 20)}."
            )
        del found["lon"]
    if "x" not in found:
        found.pop("y", None)
    if "y" not in found:
        found.pop("z", None)
    return _rename(rows, found, NODE_ROLES, naming, ("id",), report)


def _names(rows: Rows) -> pd.Index:
    names = rows.frame.columns
    if names.has_duplicates:
        raise InputError(f"{rows.origin} has two columns named {names[names.duplicated()][0]!r}.")
    return names


def _rename(
    rows: Rows,
    found: dict[str, list[str]],
    roles: dict[str, str],
    naming: Naming,
    needed: tuple[str, ...],
    report: Report,
) -> Rows:
    names = rows.frame.columns
    for role in roles:
        how = f"columns={{{role!r}: NAME}} (--column {role}=NAME)"
        if role not in found and naming.get(role) is not None:
            raise InputError(
                f"{rows.origin} has no column {naming[role]!r}. Its columns: {some(names, 20)}."
            )
        if role not in found and role in needed:
            raise InputError(
                f"{rows.origin} has no column for the {role}. Name it with {how}. "
                f"Its columns: {some(names, 20)}."
            )
        if len(found.get(role, ())) > 1:
            raise InputError(
                f"In {rows.origin}, any of {some(found[role])} may be the {role}. "
                f"Name one with {how}."
            )
    renamed = {name: role for role, [name] in found.items()}
    if len(renamed) < len(found):
        raise InputError(f"One column of {rows.origin} is named for two roles: {dict(naming)}.")
    if told := [
        f"{name!r} as {role}" for name, role in renamed.items() if fold(name) != fold(role)
    ]:
        report.notes.append(f"{rows.origin}: read {', '.join(told)}.")
    for name in names:
        if name in roles and name not in renamed:
            renamed[name] = spare_name(name, names)
    return rows.holding(rows.frame.rename(columns=renamed))


def spare_name(name: str, taken: Iterable[str]) -> str:
    """The name under which a user's column survives when a role needs its own."""
    taken = {name, *taken}
    while name in taken:
        name += "_"
    return name
