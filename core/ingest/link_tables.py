"""All the rows of links as arrays, and the layer that each row belongs to."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, not_found, some
from interplex.core.ingest.columns import LINK_ROLES, fold, spare_name
from interplex.core.ingest.draft import Direction, Outline, direction_of
from interplex.core.ingest.long_numbers import first_rounded, rounded_cause
from interplex.core.ingest.numbers import column_numbers, user_columns
from interplex.core.ingest.rows import SKIP_HINT, Rows, encode, groups, join
from interplex.core.ingest.times import parse_time
from interplex.core.layer import DEFAULT_LAYER, Time
from interplex.core.report import Report

MAX_LAYERS = 100_000
_LABELS = ("layer", "source_layer", "target_layer", "source_kind", "target_kind", "directed")
_LABELS_OF_ORIGIN = ("layer_family", "layer_time", "derived_from")
_DIRECTIONS = {"": None} | dict.fromkeys(("true", "yes", "1", "directed"), True)
_DIRECTIONS |= dict.fromkeys(("false", "no", "0", "undirected"), False)

#: A layer, and the positions of its rows.
Part = tuple[Outline, np.ndarray]


class LinkRows:
    """The rows of several tables, end to end. `source` and `target` are positions in `ids`."""

    def __init__(self, tables: Sequence[Rows]) -> None:
        self.tables = tables
        self.starts = np.cumsum([0, *map(len, tables)])
        (self.source, self.target), self.ids = encode(tables, "source", "target")
        if (rounded := first_rounded(self.ids)) is not None:
            row = int(np.argmax((self.source == rounded) | (self.target == rounded)))
            raise InputError(f"{self.where(row)}: {rounded_cause(self.ids[rounded])}")
        self.weight = join([_weights(rows) for rows in tables], float)
        others = [user_columns(rows, tuple(LINK_ROLES)) for rows in tables]
        wide = any(frame.shape[1] for frame in others)
        self.attributes = pd.concat(others, ignore_index=True) if wide else pd.DataFrame()

    def __len__(self) -> int:
        return int(self.starts[-1])

    def locate(self, row: int) -> tuple[Rows, int]:
        number = int(np.searchsorted(self.starts, row, "right")) - 1
        return self.tables[number], row - self.starts[number]

    def where(self, *rows: int) -> str:
        places = [self.locate(row) for row in rows]
        if all(table is places[0][0] for table, _ in places):
            return places[0][0].where(*(position for _, position in places))
        return " and ".join(table.where(position) for table, position in places)

    def pair(self, row: int) -> str:
        return f"from {self.ids[self.source[row]]!r} to {self.ids[self.target[row]]!r}"

    def labelled(self) -> Iterator[tuple[dict[str, str], np.ndarray]]:
        """Group the rows by their layers, kinds and direction, in order of first appearance."""
        given = {name for rows in self.tables for name in rows.frame}
        roles = [role for role in (*_LABELS, *_LABELS_OF_ORIGIN) if role in given]
        roles += ["context"] * ("layer_family" in given)
        columns = {role: encode(self.tables, role) for role in roles}
        group, count = np.zeros(len(self), np.int8), 1
        for [codes], texts in columns.values():
            if count == 1:
                group, count = codes, len(texts)
            else:
                group, found = pd.factorize(group.astype(np.int64) * len(texts) + codes)
                count = len(found)
        self.check_layers(count, "layer")
        labels = {role: (codes, texts.tolist()) for role, ([codes], texts) in columns.items()}
        for rows in groups(group, count):
            if len(rows):
                yield {role: texts[codes[rows[0]]] for role, (codes, texts) in labels.items()}, rows

    def check_layers(self, count: int, role: str) -> None:
        if count > MAX_LAYERS:
            raise InputError(
                f"{self.tables[0].origin} has {count:,} layers, and the limit is {MAX_LAYERS:,}. "
                f"Check that the right column is read as the {role}."
            )


def _weights(rows: Rows) -> np.ndarray:
    """NaN where a weight is missing, and infinity where it is no finite number."""
    if "weight" not in rows.frame:
        return np.ones(len(rows))
    values, bad = column_numbers(rows, "weight")
    # A copy, which the user's frame cannot change.
    values = values.copy()
    values[bad] = np.inf
    return values


def outlined(links: LinkRows, outlines: Sequence[Outline], directed: Direction) -> list[Part]:
    """Join what the rows say of their layers with what else is known. The user's word wins."""
    known = {outline.name: outline for outline in outlines}
    parts = []
    for labels, rows in links.labelled():
        name, start, end = (labels.get(role, "") for role in _LABELS[:3])
        said: dict = {role: labels[role] for role in _LABELS[3:5] if labels.get(role)}
        if start and end and start != end:
            said |= {"source_layer": start, "target_layer": end}
        else:
            name = name or start or end or DEFAULT_LAYER
        direction = labels.get("directed", "").lower()
        if direction not in _DIRECTIONS:
            raise InputError(
                f"{links.where(rows[0])}: directed must be true or false, not {direction!r}."
            )
        if _DIRECTIONS[direction] is not None:
            said["directed"] = _DIRECTIONS[direction]
        said |= _origin(labels, links, rows[0])
        parts.append((replace(known.get(name) or Outline(name, declared=False), **said), rows))
    seen = {outline.name for outline, _ in parts}
    none = np.empty(0, np.int64)
    parts += [(each, none) for each in known.values() if each.declared and each.name not in seen]
    place = {name: at for at, name in enumerate(known)}
    parts.sort(key=lambda part: place.get(part[0].name, len(place)))
    if isinstance(directed, Mapping):
        names = dict.fromkeys(name for each, _ in parts for name in _names(each))
        for name in directed:
            if name not in names:
                raise not_found("layer", name, names)
    return [(replace(each, directed=_is_directed(each, directed)), rows) for each, rows in parts]


def _names(outline: Outline) -> list[str]:
    """What a user may call a layer: by its own name, or by its family's."""
    own = outline.name or f"{outline.source_layer}_to_{outline.target_layer}"
    return [own] if outline.family is None else [own, outline.family]


def _is_directed(outline: Outline, directed: Direction) -> bool:
    said = [direction_of(directed, name) for name in _names(outline)]
    return bool(next((each for each in said if each is not None), outline.directed))


def _origin(labels: dict[str, str], links: LinkRows, row: int) -> dict:
    """A layer's family, time and origins, from the columns that `with_layer_columns` writes."""
    family, time, sources = (labels.get(role) for role in _LABELS_OF_ORIGIN)
    said: dict = {"family": family, "context": labels["context"] or None} if family else {}
    try:
        said |= {"time": parse_time(time)} if time else {}
        said |= {"derived_from": tuple(map(str, json.loads(sources)))} if sources else {}
    except (ValueError, TypeError, RecursionError):
        raise InputError(
            f"{links.where(row)}: layer_time must be a number or a date, and derived_from a JSON "
            "list of layers. Rename a column that means something else."
        ) from None
    return said


def with_kinds(links: LinkRows, part: Part, numbers: dict[str, np.ndarray]) -> list[Part]:
    """Find the kinds of a layer's ends from their ids, where nothing names them.

    `numbers` has, for each kind, the node number of each of `links.ids`, or -1.
    """
    outline, rows = part
    names = list(numbers)
    sides: list[np.ndarray] = []
    for given, codes in ((outline.source_kind, links.source), (outline.target_kind, links.target)):
        if given is not None or len(names) == 1 or not len(rows):
            names += [given] if given is not None and given not in names else []
            sides.append(np.array([names.index(given or names[0])]))
            continue
        held = np.array([of_kind[codes[rows]] >= 0 for of_kind in numbers.values()])
        kinds = held.sum(axis=0)
        holders = np.flatnonzero((held | (kinds == 0)).all(axis=1))
        if len(holders) == 1:
            sides.append(holders)
        elif kinds.max() > 1:
            at = int(kinds.argmax())
            raise InputError(
                f"{links.where(rows[at])}: {links.ids[codes[rows[at]]]!r} is the id of nodes of "
                f"kinds {some(np.array(list(numbers))[held[:, at]])}. Name the kinds of layer "
                f"{outline.name!r}, or add the columns source_kind and target_kind."
            )
        else:
            sides.append(held.argmax(axis=0))
    pair, found = pd.factorize(sides[0] * len(names) + sides[1])
    pieces = [rows] if len(found) == 1 else [rows[at] for at in groups(pair, len(found))]
    return [
        (replace(outline, source_kind=names[first], target_kind=names[second]), piece)
        for first, second, piece in zip(*np.divmod(found, len(names)), pieces, strict=True)
    ]


def as_layers(links: LinkRows, parts: list[Part]) -> tuple[list[Part], np.ndarray]:
    """Join the parts that are one layer, and give every layer a name of its own.

    An undirected layer between two kinds, or two layers, may have rows either way round. They are
    turned to agree, and the second result marks those turned.
    """
    turned = np.zeros(len(links), bool)
    joined: dict[tuple, tuple[Outline, list[np.ndarray]]] = {}
    for outline, rows in parts:
        start = outline.source_kind, outline.source_layer
        end = outline.target_kind, outline.target_layer
        key = outline.name, outline.directed, start, end
        if not outline.directed and key not in joined and (*key[:2], end, start) in joined:
            key = (*key[:2], end, start)
            links.source[rows], links.target[rows] = links.target[rows], links.source[rows]
            turned[rows] = True
        first, pieces = joined.get(key, (outline, []))
        if (first.context, first.derived_from) != (outline.context, outline.derived_from):
            # The user has given the rows of several layers one name.
            first = replace(first, family=None, context=None, time=None, derived_from=())
        pieces.append(rows)
        joined[key] = first, pieces

    layers = [
        (replace(each, name=each.name or f"{each.source_layer}_to_{each.target_layer}"), pieces)
        for each, pieces in joined.values()
    ]
    uses = Counter(outline.name for outline, _ in layers)
    shapes = Counter((each.name, each.source_kind, each.target_kind) for each, _ in layers)
    named: dict[str, Part] = {}
    for outline, pieces in layers:
        name, *kinds = shape = outline.name, outline.source_kind, outline.target_kind
        words = [name]
        if shapes[shape] < uses[name]:
            words = [*([] if name == DEFAULT_LAYER else words), *map(str, kinds)]
        if shapes[shape] > 1 and outline.source_layer:
            words += [outline.source_layer, "to", str(outline.target_layer)]
        elif shapes[shape] > 1 and outline.directed:
            words.append("directed")
        name = "_".join(words)
        name = spare_name(name, named) if name in named else name
        rows = pieces[0] if len(pieces) == 1 else np.sort(np.concatenate(pieces))
        named[name] = replace(outline, name=name), rows
    return list(named.values()), turned


def through_time(
    links: LinkRows, parts: list[Part], column: str, report: Report, skip: bool
) -> list[Part]:
    """Make each layer a family, with a context for each time in a column, in order of time.

    The column "layer" takes the layers' own names as the times of one family.
    """
    if column == "layer":
        times = [_time(each.name, "The layer") for each, _ in parts]
        contexts = [
            (_context(replace(each, name=DEFAULT_LAYER), each.name, time), rows)
            for (each, rows), time in zip(parts, times, strict=True)
        ]
        return [contexts[at] for at in _in_order(times, column)]
    names = [name for name in links.attributes if fold(name) == fold(column)]
    if not names:
        origin = links.tables[0].origin if links.tables else "links"
        raise not_found(f"spare column of {origin}", column, list(links.attributes))
    [codes], texts = encode([Rows(links.attributes[names[:1]], "", raw=True)], names[0])
    links.check_layers(len(texts), "time")
    first_rows = np.unique(codes, return_index=True)[1]
    # Times that are written in two ways are one context, under the first spelling.
    spellings: dict[Time, str] = {}
    meant = {}
    for code, (text, row) in enumerate(zip(texts, first_rows, strict=True)):
        if text:
            meant[code] = _time(text, f"{links.where(row)}: the {column}")
            spellings.setdefault(meant[code], text.removesuffix(" 00:00:00"))
        elif skip:
            report.add("missing_times", np.count_nonzero(codes == code))
        else:
            raise InputError(f"{links.where(row)}: the link has no {column}. {SKIP_HINT}")
    times = list(spellings)
    times = [times[at] for at in _in_order(times, column)]
    rank = {time: at for at, time in enumerate(times)}
    ranks = np.array([rank[meant[at]] if at in meant else len(times) for at in range(len(texts))])
    contexts = []
    for outline, rows in parts:
        present, local = np.unique(ranks[codes[rows]], return_inverse=True)
        for at, chosen in zip(present, groups(local, len(present)), strict=True):
            if at < len(times):
                contexts.append((_context(outline, spellings[times[at]], times[at]), rows[chosen]))
        links.check_layers(len(contexts), "time")
    return contexts


def _context(outline: Outline, text: str, time: Time) -> Outline:
    family = outline.name
    return replace(outline, name=f"{family}_{text}", family=family, context=text, time=time)


def _time(text: str, what: str) -> Time:
    try:
        return parse_time(text)
    except ValueError:
        raise InputError(
            f"{what} {text!r} is no time. Write a number, or a date such as 2024-03-31 or 2024-03."
        ) from None


def _in_order(times: list[Time], column: str) -> list[int]:
    try:
        moments = [time if isinstance(time, int | float) else pd.Timestamp(time) for time in times]
        return sorted(range(len(times)), key=moments.__getitem__)
    except TypeError:
        raise InputError(
            f"The times in {column!r} cannot be put in order: they mix numbers with dates, or "
            "moments with and without a time zone."
        ) from None
