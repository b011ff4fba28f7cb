"""The one path from tables of links and nodes to checked layers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.draft import Choices, Draft, Outline
from interplex.core.ingest.geometry import PLANE, located
from interplex.core.ingest.link_tables import (
    LinkRows,
    Part,
    as_layers,
    outlined,
    through_time,
    with_kinds,
)
from interplex.core.ingest.merging import Merger
from interplex.core.ingest.node_tables import build_node_sets
from interplex.core.ingest.rows import note_lookalikes, skip_hint
from interplex.core.ingest.totals import without_totals
from interplex.core.layer import DEFAULT_LAYER, Layer
from interplex.core.nodes import DEFAULT_KIND, NodeSet
from interplex.core.report import Report
from interplex.core.sides import in_one_order
from interplex.core.text import TEXT

Built = tuple[list[NodeSet], list[Layer], Report]


def build(draft: Draft, choices: Choices) -> Built:
    """Check a draft, and account for each of its rows."""
    skip = choices.skip_invalid or draft.skip_invalid
    links = LinkRows(draft.links)
    counts = {"rows_read": len(links), "links": 0, "duplicates": 0, "reverse_copies": 0}
    report = draft.report.copy()
    report.counts = counts | {"self_loops": 0} | report.counts
    links = without_totals(links, draft.nodes, report)

    parts = outlined(links, draft.outlines or _default_layer(links), choices.directed)
    named = {kind for each, _ in parts for kind in (each.source_kind, each.target_kind)} - {None}
    kind = choices.kind
    default_kind = kind or (str(*named) if len(named) == 1 else draft.kind or DEFAULT_KIND)
    nodes = [located(rows, choices.crs) for rows in draft.nodes]
    kinds = build_node_sets(nodes, default_kind, report, skip, draft.planar or choices.crs == PLANE)
    if default_kind in kinds and named and default_kind not in named and not kind:
        raise InputError(
            f"The links join nodes of kinds {some(sorted(map(str, named)))}, but "
            f"{draft.nodes[0].origin} does not give each node's kind."
        )
    numbers = {kind: nodes.ids.get_indexer(links.ids) for kind, nodes in kinds.items()}
    unlisted = {default_kind: np.full(len(links.ids), -1)}
    parts = [piece for part in parts for piece in with_kinds(links, part, numbers or unlisted)]
    parts, turned = as_layers(links, parts)
    parts = _complete(links, parts, report, skip)
    if time := choices.time or draft.time:
        parts = through_time(links, parts, time, report, skip)
    _add_unlisted_nodes(links, parts, kinds, numbers, draft.open_ended)

    merger = Merger(links, turned, choices.duplicates, choices.keep_zeros, report)
    layers = [
        merger.merge(part[0], *_layer(links, part, kinds, numbers, report, skip)) for part in parts
    ]
    merger.settle_attributes()
    if skip and any(len(layer) for layer, _ in layers):
        # A layer that only unusable rows name is no layer.
        layers = [
            made
            for made, (outline, _) in zip(layers, parts, strict=True)
            if len(made[0]) or outline.declared
        ]
    report.add("links", sum(len(layer) for layer, _ in layers))
    note_lookalikes("layers", pd.Index([layer.name for layer, _ in layers], dtype=TEXT), report)
    if not draft.nodes:
        note_lookalikes("ids", links.ids, report)
    return list(kinds.values()), in_one_order(_with_attributes(layers, links.attributes)), report


def _default_layer(links: LinkRows) -> list[Outline]:
    return [] if len(links) else [Outline(DEFAULT_LAYER)]


def _complete(links: LinkRows, parts: list[Part], report: Report, skip: bool) -> list[Part]:
    """Deal with the rows that lack an end or a weight. A layer with no weights is unweighted."""
    missing = np.isnan(links.weight)
    if missing.any():
        for _, rows in parts:
            if missing[rows].all():
                links.weight[rows] = 1
    wrong = ~np.isfinite(links.weight)
    incomplete = np.zeros(len(links), bool)
    for blank in np.flatnonzero(links.ids == ""):
        incomplete = (links.source == blank) | (links.target == blank)
    invalid = wrong | incomplete
    if not invalid.any():
        return parts
    if not skip:
        row = int(invalid.argmax())
        table, position = links.locate(row)
        if incomplete[row]:
            cause = "lacks an end"
        else:
            cell = str(table.frame["weight"].iloc[position])
            cause = "has no weight" if missing[row] else f"has the weight {cell!r}, not a number"
        other = "If no column holds weights, pass columns={'weight': None} (--column weight=)."
        hint = skip_hint(invalid, other if wrong[row] else "Check the columns of the endpoints.")
        raise table.error(position, f"the link {links.pair(row)} {cause}. {hint}")
    for what, rows in (("missing_ends", incomplete), ("invalid_weights", wrong & ~incomplete)):
        if rows.any():
            report.add(what, rows.sum())
    return [(outline, rows[~invalid[rows]]) for outline, rows in parts]


def _add_unlisted_nodes(
    links: LinkRows,
    parts: list[Part],
    kinds: dict[str, NodeSet],
    numbers: dict[str, np.ndarray],
    open_ended: bool,
) -> None:
    """Make the nodes of the kinds that have no table, from the ids that the layers use."""
    used: dict[str, np.ndarray] = {}
    listed: dict[str, list[str]] = {}
    for outline, rows in parts:
        sides = (outline.source_kind, links.source), (outline.target_kind, links.target)
        for kind, codes in sides:
            if kind not in kinds or open_ended:
                if kind not in used:
                    used[str(kind)] = np.zeros(len(links.ids), bool)
                used[str(kind)][_take(codes, rows)] = True
        listed.setdefault(str(outline.source_kind), []).extend(outline.listed)
    for kind, mask in used.items():
        ids = links.ids[mask]
        table = pd.DataFrame({"id": ids})
        if kind in kinds or listed.get(kind):
            table = pd.DataFrame({"id": ids.append(pd.Index(listed.get(kind, []), dtype=TEXT))})
            table = pd.concat([kinds[kind].table, table]) if kind in kinds else table
            planar = kind in kinds and kinds[kind].planar
            kinds[kind] = NodeSet(kind, table.drop_duplicates("id", ignore_index=True), planar)
            numbers[kind] = kinds[kind].ids.get_indexer(links.ids)
        else:
            kinds[kind], numbers[kind] = NodeSet(kind, table), np.cumsum(mask) - 1


def _take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return values if len(rows) == len(values) else values.take(rows)


def _layer(
    links: LinkRows,
    part: Part,
    kinds: dict[str, NodeSet],
    numbers: dict[str, np.ndarray],
    report: Report,
    skip: bool,
) -> tuple[Layer, np.ndarray, np.ndarray]:
    """A layer with a link for each row, those rows, and which have unknown nodes or are loops."""
    outline, rows = part
    sources, targets = kinds[str(outline.source_kind)], kinds[str(outline.target_kind)]
    listed = np.empty(0, np.int64)
    if outline.listed:
        listed = np.unique(sources.ids.get_indexer(list(outline.listed)))
    layer = Layer(
        outline.name,
        sources,
        targets,
        numbers[sources.kind][_take(links.source, rows)],
        numbers[targets.kind][_take(links.target, rows)],
        _take(links.weight, rows),
        bool(outline.directed),
        listed=listed[listed >= 0],
        family=outline.family,
        context=outline.context,
        source_layer=outline.source_layer,
        target_layer=outline.target_layer,
        time=outline.time,
        derived_from=outline.derived_from,
    )
    dropped = (layer.source < 0) | (layer.target < 0)
    if dropped.any():
        if not skip:
            raise _unknown_nodes(links, layer, rows, dropped)
        report.add("unknown_nodes", dropped.sum())
    if not layer.two_sided:
        loops = (layer.source == layer.target) & ~dropped
        report.add("self_loops", np.count_nonzero(loops))
        dropped |= loops
    return layer, rows, dropped


def _unknown_nodes(links: LinkRows, layer: Layer, rows: np.ndarray, bad: np.ndarray) -> InputError:
    at = int(bad.argmax())
    nodes = layer.sources if layer.source[at] < 0 else layer.targets
    codes = np.where(layer.source < 0, links.source[rows], links.target[rows])[bad]
    unknown = links.ids[pd.unique(codes)]
    more = f" In all, {bad.sum():,} rows name unknown ids: {some(unknown)}." * bool(bad.sum() > 1)
    hint = skip_hint(
        bad,
        "If their ids are in another column, pass columns={'id': NAME} (--column id=NAME).",
    )
    return InputError(
        f"{links.where(rows[at])}: the link {links.pair(rows[at])} names {unknown[0]!r}, which is "
        f"not among the nodes of kind {nodes.kind!r} ({some(nodes.ids, 3)}).{more} {hint}"
    )


def _with_attributes(
    layers: list[tuple[Layer, np.ndarray]], attributes: pd.DataFrame
) -> list[Layer]:
    """Give each layer the user's columns that have a value in it."""
    if not attributes.shape[1] or not layers:
        return [layer for layer, _ in layers]
    ordered = attributes.take(np.concatenate([rows for _, rows in layers]))
    filled = ordered.notna().to_numpy()
    finished, start = [], 0
    for layer, rows in layers:
        span = slice(start, start := start + len(rows))
        used = filled[span].any(axis=0)
        if layer.context is not None:
            used &= ordered.columns != "context"
        if used.any():
            layer = replace(layer, attributes=ordered.iloc[span, used].reset_index(drop=True))
        finished.append(layer)
    return finished
