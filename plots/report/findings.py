"""What the stored results show, in plain sentences."""

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.nodes import NodeSet
from interplex.core.results import Record
from interplex.plots.drawing.values import SIGNIFICANT, captions
from interplex.plots.drawing.words import (
    Z_95,
    allowed_for,
    chance,
    count,
    distance_unit,
    listed,
    number,
)
from interplex.plots.report.contents import FEATURED_LAYERS, MOST_NAMED, Contents
from interplex.plots.report.groups import communities, enrichment, profiles

_CLEAR_CORRELATION = 0.1
_LEAST_LINKS_FOR_CORRELATION = 100
#: A smaller gap in AIC does not tell two models apart.
_CLEAR_AIC = 2
#: Standard deviations. The test of an overlap looks only for an excess.
_FAR_BELOW = 3
_SHAPES = {
    "degree": "no effect of distance",
    "exponential": "an exponential fall with distance",
    "power": "a power law of distance",
    "binned": "a free curve of distance, with one value for each band",
}


def findings(contents: Contents) -> list[str]:
    data = _size, _growth, _timelines, _hubs, _mixing, _overlap
    models = _distance, _comparisons, _coefficients, _tests, _uncalibrated, _links, _predictions
    groups = communities, enrichment, profiles
    return [sentence for part in (*data, *groups, *models) for sentence in part(contents)]


def _size(contents: Contents) -> Iterator[str]:
    network, own = contents.network, contents.network.primary()
    kinds = [
        count(len(nodes), "node" if kind == "node" else f"{kind} node")
        for kind, nodes in network.kinds.items()
    ]
    counted = set(own.layers)
    links, layers = count(sum(map(len, own)), "link"), count(len(counted), "layer")
    sentence = f"The network has {listed(kinds) or 'no nodes'}, with {links} in {layers}."
    if derived := [layer.name for layer in network if layer.name not in counted]:
        sentence += f" That leaves out {listed(derived, MOST_NAMED)}, made from other layers."
    if len(contents.by_size) > 1:
        largest = contents.by_size[0]
        sentence += f" The largest layer is {largest.name}, with {count(len(largest), 'link')}."
    yield sentence


def _growth(contents: Contents) -> Iterator[str]:
    """Each family's first time against its last."""
    families: dict[str | None, list[Layer]] = {}
    for layer in contents.network.primary():
        if layer.time is not None:
            families.setdefault(layer.family, []).append(layer)
    for layers in list(families.values())[:FEATURED_LAYERS]:
        first, *later = sorted(layers, key=attrgetter("time"))
        if later and (last := later[-1]).pair_shape == first.pair_shape:
            kept = np.isin(first.keys, last.keys).sum()
            yield (
                f"From {first.name} to {last.name}, the number of links went from {len(first):,} "
                f"to {len(last):,}: {len(last) - kept:,} gained and {len(first) - kept:,} lost."
            )


def _timelines(contents: Contents) -> Iterator[str]:
    for record in contents.whole("timeline")[-FEATURED_LAYERS:]:
        series = record.tables["series"]
        if len(series) < 2 or series.time.duplicated().any():
            continue
        ends = series.iloc[[0, -1]]
        values = ends.drop(columns="time").select_dtypes("number").dropna(axis=1)
        parts = [
            f"the {str(name).replace('_', ' ')} went from {number(start)} to {number(end)}"
            for name, (start, end) in values.iloc[:, :MOST_NAMED].items()
        ]
        if parts:
            yield f"From {' to '.join(ends.time.astype(str))}, {listed(parts)}."


def _hubs(contents: Contents) -> Iterator[str]:
    for table in contents.tables_of("hubs"):
        rows = table.rows
        # Nodes that tie with the next are no more notable than it.
        beyond = rows.degree.iloc[MOST_NAMED] if len(rows) > MOST_NAMED else rows.degree.min()
        hubs = [
            f"{_caption(contents.network.kinds[row.kind], row.id)} ({count(row.degree, 'link')})"
            for row in rows[rows.degree > beyond].itertuples()
        ]
        if hubs:
            yield f"The best-linked {'nodes are' if hubs[1:] else 'node is'} {listed(hubs)}."


def _caption(nodes: NodeSet, node: str) -> str:
    return captions(nodes)[nodes.ids.get_loc(node)] if node in nodes.ids else node


def _mixing(contents: Contents) -> Iterator[str]:
    layers = [
        layer
        for layer in contents.by_size
        if len(layer) >= _LEAST_LINKS_FOR_CORRELATION and not layer.bipartite
    ][:FEATURED_LAYERS]
    if not layers:
        return
    from interplex.analytics.measures import measure

    chosen = Network((), layers).select([layer.name for layer in layers])
    table = measure(chosen, "assortativity").record().tables["layers"]
    for sign, words in ((1, "other hubs"), (-1, "nodes with few links")):
        rows = table[sign * table.assortativity > _CLEAR_CORRELATION]
        if len(rows):
            values = listed([f"{value:+.2f}".replace("-", "−") for value in rows.assortativity])
            yield (
                f"Hubs tend to link to {words} in {listed(list(rows.layer))}: the correlation of "
                f"degrees across a link is {values}."
            )


def _overlap(contents: Contents) -> Iterator[str]:
    """The fullest model against the simplest, and the pairs of layers that differ from it."""
    if not contents.fitted_overlaps:
        for table in contents.tables_of("overlap"):
            row = table.rows.iloc[0]
            shared = count(row.shared, "pair")
            directed = sum(contents.network[name].directed for name in (row.layer_a, row.layer_b))
            shared += ("", " of nodes, in either direction", " in the same direction")[directed]
            yield f"{row.layer_a} and {row.layer_b} overlap most: both link the same {shared}."
        return
    latest = contents.fitted_overlaps[-1].options["fits"].keys()
    alike = [one for one in contents.fitted_overlaps if one.options["fits"].keys() == latest]
    plain, *_ = ordered = sorted(alike, key=lambda one: len(contents.given(one)))
    full = ordered[-1]
    observed, least = full.summary["observed"], plain.summary["expected"]
    sentence = (
        f"Two layers link the same pair of nodes {count(observed, 'time')}. Given "
        f"{listed(contents.given(plain))}, chance would give {number(least)}"
    )
    if added := [one for one in contents.given(full) if one not in contents.given(plain)]:
        expected, cause = full.summary["expected"], listed(added)
        sentence += f"; given {cause} too, {number(expected)}"
        if observed > least and expected > least:
            share = (expected - least) / (observed - least)
            verdict = "more than accounts for" if share > 1 else "accounts for part of"
            sentence += (
                f". So {cause} {verdict} the excess of {number(observed - least)}: it adds "
                f"{number(expected - least)}, or {share:.0%} of it"
            )
    yield f"{sentence}."
    for record in dict.fromkeys([plain, full]):
        yield from _differing_pairs(record.tables["pairs"], listed(contents.given(record)))


def _differing_pairs(pairs: pd.DataFrame, given: str) -> Iterator[str]:
    if "q_value" not in pairs or not (tested := pairs.q_value.count()):
        return

    def named(rows: pd.DataFrame) -> str:
        counts = [
            f"{row.layer_a}–{row.layer_b} ({row.observed:,} against {number(row.expected)})"
            for row in rows.itertuples()
        ]
        return f": {listed(counts, MOST_NAMED)}." if counts else "."

    more = pairs[pairs.q_value <= SIGNIFICANT].sort_values("z", ascending=False)
    fewer = pairs[pairs.z < -_FAR_BELOW].sort_values("z")
    sentence = (
        f"Given {given}, {len(more) or 'none'} of the {count(tested, 'pair')} of layers "
        f"share{'s' * (len(more) < 2)} more links than chance explains, at a false discovery rate "
        f"of {SIGNIFICANT:.0%}{named(more)}"
    )
    if len(fewer):
        sentence += (
            f" {len(fewer):,} share{'s' * (len(fewer) < 2)} fewer, by over {_FAR_BELOW} standard "
            f"deviations{named(fewer)}"
        )
    yield sentence


def _distance(contents: Contents) -> Iterator[str]:
    """What each fit shows of distance. Only a comparison says which law describes it."""
    parts = []
    for fit in contents.featured_fits:
        if fit.summary.get("degenerate"):
            yield (
                f"In {fit.layer}, the model leaves nothing to chance: it fixes every link, given "
                f"{listed(allowed_for(fit))}. No estimate or test can rest on it."
            )
        elif words := _banded(fit) or _law(fit.summary, distance_unit(fit)):
            parts.append(f"in {fit.layer}, {words}")
    if parts:
        opening = "How the odds of a link change with distance, given each node's number of links"
        yield f"{opening}: {'; '.join(parts)}."


def _banded(fit: Record) -> str:
    """The band of distance that differs most clearly from the one that has most links."""
    bands = fit.tables.get("w")
    if bands is None or "log_w_se" not in bands or "multilink" in bands:
        return ""
    bands = bands[np.isfinite(bands.upper) & (bands.lower > 0) & (bands.w > 0)]
    base = bands[bands.log_w_se == 0]
    others = bands[bands.log_w_se > 0]
    if base.empty or others.empty:
        return ""
    other = others.loc[(np.log(others.w).abs() / others.log_w_se).idxmax()]
    # Of many bands one stands out by chance, so it must do so by more than one test would need.
    if abs(np.log(other.w)) < (Z_95 + np.log10(len(others))) * other.log_w_se:
        return "no band of distance clearly differs"
    near, far = sorted([base.iloc[0], other], key=lambda band: band.lower)
    unit = f" {distance_unit(fit)}".rstrip()
    spans = [f"{number(band.lower)}–{number(band.upper)}{unit}" for band in (far, near)]
    factor = float(f"{max(near.w / far.w, far.w / near.w):.2g}")
    way = "lower" if far.w < near.w else "higher"
    return f"they are about {number(factor)} times {way} at {spans[0]} than at {spans[1]}"


def _law(values: Any, unit: str) -> str:
    for key in ("delta", "d0"):
        value, error = values.get(key, np.nan), values.get(f"{key}_se", np.nan)
        if pd.isna(value) or pd.isna(error):
            continue
        if abs(value) < Z_95 * error:
            return "they show no clear trend"
        estimate, way = (
            f"{number(abs(value))} ± {number(float(f'{error:.2g}'))}",
            "fall" if value > 0 else "rise",
        )
        if key == "delta":
            return f"taken as a power law, they {way} with the exponent {estimate}"
        return (
            f"taken as an exponential, they {way} by a factor of e every {estimate} {unit}".rstrip()
        )
    return ""


def _comparisons(contents: Contents) -> Iterator[str]:
    for record in contents.whole("comparison")[-FEATURED_LAYERS:]:
        models = record.tables["models"].dropna(subset="aic").sort_values("aic")
        if len(models) < 2:
            continue
        shapes = [_SHAPES.get(name, f"the model “{name}”") for name in models["name"]]
        gap = models.aic.iloc[1] - models.aic.iloc[0]
        lead = "clearly ahead of" if gap >= _CLEAR_AIC else "but about level with"
        sentence = (
            f"Of {count(len(models), 'model')}, {record.layer} is best described by {shapes[0]}, "
            f"{lead} {shapes[1]} ({number(gap)} in AIC)."
        )
        aic = models.set_index("name").aic
        laws = aic.reindex(["exponential", "power"]).dropna().sort_values()
        if len(laws) == 2 and laws.iloc[0] > aic.iloc[0] and np.ptp(laws) >= _CLEAR_AIC:
            better, worse = ({"power": "a power law"}.get(x, "an exponential") for x in laws.index)
            sentence += f" {better.capitalize()} fits better than {worse}."
        yield sentence


def _coefficients(contents: Contents) -> Iterator[str]:
    for record in contents.with_coefficients:
        flows = record.analysis == "gravity"
        parts, unclear = [], []
        for row in record.tables["coefficients"].dropna(subset="se").itertuples():
            if row.p_value > SIGNIFICANT:
                unclear.append(row.term)
            elif logged := re.fullmatch(r"log\(([^()]+)\)", row.term):
                what = "distance" if logged[1] == "d" else logged[1]
                parts.append(f"by {_factor(row, np.log(2))} where {what} doubles")
            else:
                parts.append(f"by {_factor(row, 1)} for each unit of {row.term}")
        subject = "the expected flow is" if flows else "the odds of a link are"
        clear = [f"{subject} multiplied {listed(parts)}"] if parts else []
        if unclear:
            clear.append(f"no effect of {listed(unclear)} is clear")
        if clear:
            where = "Across the layers" if record.layer is None else f"In {record.layer}"
            given = "totals" if flows else "number of links"
            yield f"{where}, given each node's {given} and the other terms, {'; '.join(clear)}."


def _factor(row: Any, step: float) -> str:
    middle, low, high = np.exp(step * (row.estimate + Z_95 * row.se * np.array([0, -1, 1])))
    return f"{number(middle)} (95% interval {number(low)} to {number(high)})"


def _tests(contents: Contents) -> Iterator[str]:
    for record in contents.whole("test")[-FEATURED_LAYERS:]:
        where = "the network" if record.layer is None else record.layer
        tests = record.tables["tests"].dropna(subset="p_value")
        for row in tests[:FEATURED_LAYERS].itertuples():
            corrected = f", q = {row.q_value:.2g}" * (len(tests) > 1)
            verdict = "higher than" if row.observed > row.mean else "lower than"
            verdict = verdict if row.q_value <= SIGNIFICANT else "not clearly different from"
            yield (
                f"The {row.statistic.replace('_', ' ')} of {where}, {number(row.observed)}, is "
                f"{verdict} the {number(row.mean)} ± {number(row.sd)} that chance gives, given "
                f"{listed(contents.given(record))} (p = {row.p_value:.2g}{corrected})."
            )


def _uncalibrated(contents: Contents) -> Iterator[str]:
    names = [f"“{name}”{f' of {layer}' if layer else ''}" for name, layer in contents.uncalibrated]
    if names:
        yield (
            f"This report leaves out {listed(names)}: release 0.1.0 gave overlaps and null tests "
            f"p-values that were not calibrated. Compute {'them' if names[1:] else 'it'} again."
        )


def _links(contents: Contents) -> Iterator[str]:
    kinds = (
        ("strongest", "The heaviest link", "weight", number),
        ("surprising", "The link that its layer's model finds least likely", "p", chance),
    )
    for key, words, column, write in kinds:
        parts = []
        for table in contents.tables_of(key):
            values = table.rows[column]
            if len(values) == 1 or not np.isclose(values.iloc[0], values.iloc[1], 1e-9, 0):
                label = "probability" if column == "p" else column
                pair = _pair(contents, str(table.layer), table.rows.iloc[0])
                parts.append(f"{pair} in {table.layer} ({label} {write(values.iloc[0])})")
        if parts:
            yield f"{words} is {listed(parts)}."


def _pair(contents: Contents, name: str, row: pd.Series) -> str:
    layer = contents.network[name]
    ends = _caption(layer.sources, row.source), _caption(layer.targets, row.target)
    return ("→" if layer.directed else "–").join(ends)


def _predictions(contents: Contents) -> Iterator[str]:
    for table in contents.tables_of("predicted"):
        pair = _pair(contents, str(table.layer), table.rows.iloc[0])
        yield f"The absent link that {table.layer} is likeliest to have is {pair}."
