"""The report as one HTML page."""

import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from interplex import plots
from interplex.core.errors import InputError
from interplex.core.nodes import GEOGRAPHIC_AXES
from interplex.core.progress import progress
from interplex.core.results import Record
from interplex.plots.drawing.values import with_results
from interplex.plots.drawing.words import count
from interplex.plots.report.contents import FEATURED_LAYERS, Contents, is_partial
from interplex.plots.report.findings import findings
from interplex.plots.report.methods import methods
from interplex.plots.report.tables import Table, as_cells, result_tables, summary_of
from interplex.plots.viewer.pages import page
from interplex.plots.viewer.scene import scene

_MOST_ROWS = 1000
_MOST_RESULT_ROWS = 100
_MOST_COLUMNS = 24
_HEATMAP_NODES = 150
#: The viewer offers the node values of this many of the largest layers' fits.
_FITS_WITH_NODE_VALUES = 20
_UNITS = {"entropy": "entropy (nats)"}

Drawing = tuple[str, Callable[..., Any]]


def render(contents: Contents) -> str:
    kinds = contents.network.kinds.values()
    in_km = all(nodes.axes == GEOGRAPHIC_AXES for nodes in kinds)
    units = _UNITS | {name: f"{name} (km)" for name in ("distance", "mean_distance") if in_km}
    drawn = _scene(contents) if contents.by_size else None
    return page(
        "report/data/report",
        coasts=bool(drawn and drawn["geographic"]),
        contents=contents,
        made=f"Interplex {version('interplex')}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        findings=findings(contents),
        methods=methods(contents),
        scene=drawn,
        figures=_pictures(list(_drawings(contents))),
        tables=[_shown(table, _MOST_ROWS, units) for table in contents.tables],
        results=[_result(contents.dataset, record) for record in contents.results],
    )


def _scene(contents: Contents) -> dict[str, Any]:
    largest = {layer.name for layer in contents.by_size[:_FITS_WITH_NODE_VALUES]}
    fits = [
        fit if fit.layer in largest else replace(fit, node_values=())
        for fit in contents.latest_fits.values()
    ]
    others = [record for record in contents.results if not is_partial(record)]
    return scene(with_results(contents.network, [*others, *fits]))


def _drawings(contents: Contents) -> Iterator[Drawing]:
    network, layers = contents.network, contents.by_size
    if not layers:
        return
    if len(layers) > 1 or layers[0].bipartite:
        yield "The layers, stacked.", partial(plots.stack, network)
    elif layers[0].sources.axes:
        yield "The network.", partial(plots.layer_map, network)
    yield (
        "The share of each layer's linked nodes that have at least k links.",
        partial(plots.degree_distribution, network),
    )
    yield (
        "The mean degree of a node's neighbours. It falls where hubs link to small nodes.",
        partial(plots.knn, network),
    )
    if len({layer.two_sided for layer in layers}) > 1:
        yield "Each node's links within and between layers.", partial(plots.intra_inter, network)
    if contents.binned_fits:
        yield (
            "How distance scales the odds of a link, given the degrees, with 95% intervals.",
            partial(
                plots.decay, [_without_refuted_tail(contents, fit) for fit in contents.binned_fits]
            ),
        )
    if contents.working_fits:
        yield (
            "Each layer's latest fit: pairs given a probability should be linked that often.",
            partial(plots.calibration, contents.working_fits),
        )
    if contents.fitted_overlaps:
        yield (
            "The links that each two layers share. Above the line, more than chance gives.",
            partial(plots.overlap, contents.fitted_overlaps),
        )
    for record in contents.with_coefficients:
        where = "" if record.layer is None else f" of {record.layer}"
        yield (
            f"The coefficients of {record.name}{where}, with 95% intervals.",
            partial(plots.coefficients, record),
        )
    for record in contents.whole("timeline")[-FEATURED_LAYERS:]:
        yield f"{record.name.replace('_', ' ').capitalize()}.", partial(plots.through_time, record)
    for test in contents.whole("test")[-FEATURED_LAYERS:]:
        yield f"The null distribution of {test.name}.", partial(plots.null_distribution, test)
    # One heatmap stands for a family's contexts.
    for layer in {one.family or one.name: one for one in contents.weighted_layers[::-1]}.values():
        if "q_value" in layer.attributes or not layer.sources.axes:
            groups = "sector" if "sector" in layer.sources.table else None
            yield (
                f"The weights of {layer.name}, clustered. Blank pairs have no link.",
                partial(plots.heatmap, layer, groups=groups, most_nodes=_HEATMAP_NODES),
            )


def _without_refuted_tail(contents: Contents, fit: Record) -> Record:
    """No power law is drawn through a layer that an exponential is known to describe best."""
    best = {one.layer: one.summary["best_by_aic"] for one in contents.whole("comparison")}
    if best.get(fit.layer) != "exponential":
        return fit
    return replace(fit, summary={k: v for k, v in fit.summary.items() if "tail" not in k})


def _pictures(drawings: list[Drawing]) -> list[dict[str, str]]:
    """Draw without pyplot, so that no window opens, and whatever style the user has set."""
    pictures = []
    with matplotlib.style.context("default"):
        for caption, draw in progress(drawings, "Drawing figures"):
            figure = Figure((6.6, 5), dpi=150, layout="constrained")
            FigureCanvasAgg(figure)
            try:
                draw(ax=figure.add_subplot())
            except InputError as error:
                pictures.append({"caption": f"{caption} It cannot be drawn: {error}", "image": ""})
                continue
            file = io.BytesIO()
            figure.savefig(file, format="webp", pil_kwargs={"quality": 85})
            pictures.append(
                {"caption": caption, "image": base64.b64encode(file.getvalue()).decode()}
            )
    return pictures


def _result(dataset: str, record: Record) -> dict[str, Any]:
    tables = result_tables(dataset, record, _MOST_RESULT_ROWS)
    return {
        "record": record,
        "partial": is_partial(record),
        "summary": summary_of(record),
        "tables": [_shown(table, _MOST_RESULT_ROWS, _UNITS) for table in tables],
    }


def _shown(table: Table, most: int, units: dict[str, str]) -> dict[str, Any]:
    filled = table.rows.dropna(axis=1, how="all")
    rows = filled.iloc[:most, :_MOST_COLUMNS]
    extent = f"first {most:,} of " * (len(table.rows) > most) + count(len(table.rows), "row")
    if filled.shape[1] > _MOST_COLUMNS:
        extent += f", first {_MOST_COLUMNS} of {filled.shape[1]:,} columns"
    return {"table": table, "extent": extent, "cells": as_cells(rows.rename(columns=units))}
