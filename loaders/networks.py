"""`read_network`: from the user's arguments to the right reader, and on to the one builder."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, check_choice
from interplex.core.ingest.building import build
from interplex.core.ingest.columns import Naming, check_naming, fold, spare_name
from interplex.core.ingest.dates import looks_like_date, parse_dates
from interplex.core.ingest.draft import Choices, Draft, Outline, Rule
from interplex.core.ingest.frames import draft_of_links, sample_endpoints
from interplex.core.ingest.rows import Rows, texts_of
from interplex.core.network import Network
from interplex.loaders.edge_lists import named_node_rows, unnamed_node_rows
from interplex.loaders.formats.detection import FORMATS, Format, read_file
from interplex.loaders.formats.graphs import MODES
from interplex.loaders.formats.matrices import draft_if_matrix
from interplex.loaders.text.files import File, Options

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
#: A source of links, perhaps with the kind of its nodes, or the kinds of its sources and targets.
Links: TypeAlias = Source | tuple[Source, str] | tuple[Source, str, str]
Day: TypeAlias = str | datetime.date


def read_network(
    links: Source | Sequence[Links] | Mapping[str, Links],
    nodes: Source | Sequence[Source] | Mapping[str, Source] | None = None,
    *,
    format: Format | None = None,
    directed: bool | Mapping[str, bool] | None = None,
    kind: str | None = None,
    columns: Naming | Sequence[str] | None = None,
    header: bool | None = None,
    time: str | None = None,
    date: Day | Sequence[Day] | None = None,
    dayfirst: bool | None = None,
    crs: str | None = None,
    duplicates: Rule | None = None,
    keep_zeros: bool = False,
    skip_invalid: bool = False,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Network:
    """Read a network from files or DataFrames. `net.report` accounts for every row.

    Parameters
    ----------
    links : path, DataFrame, list or mapping
        A list gives a layer for each file, unless the files have layers. A mapping leads from the
        name of a layer to a path, to `(path, kind)`, or to `(path, source_kind, target_kind)`.
        A DataFrame or a GeoDataFrame may stand for any path.
    nodes : path, DataFrame, list or mapping, optional
        Tables of nodes. A mapping leads from kind to table.
    format : str, optional
        The format of `links`, where the file does not show it.
    directed : bool or mapping, optional
        For all layers, or for those named, as in `{"follows": True}`. By default as the file
        says, and else undirected.
    kind : str, optional
        The kind of the nodes, where nothing else names it. By default "node".
    columns : mapping or list, optional
        The column for each role (source, target, weight, layer, id, lat, ...), with None for
        none. Or all the columns of a file without a header, in order.
    header : bool, optional
        Whether the first row of links is a header, where that does not show.
    time : str, optional
        A column of years, other numbers or dates. Each layer becomes a family with a context
        for each time, in order. "layer" takes the layers' own names as the times.
    date : date, list of dates or "all", optional
        The day of a GTFS timetable. By default a typical weekday. Several give a context each,
        and "all" counts every trip once, whatever its days.
    dayfirst : bool, optional
        Whether 03/04/2024 in the column of times is in April, where no other date shows it.
    crs : str, optional
        The coordinate system of `x` and `y`, such as "EPSG:4326" for longitude and latitude, or
        "plane" for positions that are no places on the Earth.
    duplicates : {"sum", "mean", "min", "max", "first", "last"}, optional
        How to merge the rows of one link. Needed where their weights differ.
    keep_zeros : bool
        Whether a row of weight 0 is a link. By default it is only counted.
    skip_invalid : bool
        Whether to count the rows that cannot be used and set them aside, and not raise.
    decimal : {".", ","}, optional
        The decimal mark, where the numbers do not show it.
    encoding : str
        The encoding of text files.
    sheet : str, optional
        The sheet of a workbook, or the layer of a GeoPackage, that holds the links.

    Returns
    -------
    Network

    Examples
    --------
    >>> trade = pd.DataFrame(
    ...     {"from": ["ARG", "BRA", "ARG"], "to": ["BRA", "ARG", "BRA"],
    ...      "value": [3.1, 2.4, 5.0], "year": [2019, 2019, 2020]}
    ... )
    >>> trade.to_csv("trade.csv", index=False)
    >>> net = ip.read_network("trade.csv", directed=True, time="year", kind="country")
    >>> [(layer.name, layer.time, len(layer)) for layer in net]
    [('links_2019', 2019, 2), ('links_2020', 2020, 1)]
    """
    if format is not None:
        check_choice("format", format, FORMATS)
    listed = isinstance(columns, list | tuple)
    naming = check_naming(None if listed else columns, time)  # type: ignore[arg-type]
    names = tuple(map(str, columns or ())) if listed else ()
    choices = Choices(directed, kind, duplicates, skip_invalid, keep_zeros, time, crs)
    options = Options(encoding, decimal, sheet, header, naming, names, choices, _days(date))
    draft = Draft()
    tables = [
        (name, unnamed_node_rows(source, options, draft.report)) for name, source in _named(nodes)
    ]
    sources = _named(links)
    if not sources:
        raise InputError("read_network needs at least one file of links.")
    timetables = 0
    for name, source in sources:
        source, *kinds = source if isinstance(source, tuple) and source else (source,)
        if len(kinds) > 2:
            raise InputError(f"Layer {name!r} takes a path and at most two kinds, not {kinds}.")
        stem = None
        if len(sources) > 1 and not isinstance(source, pd.DataFrame):
            stem = File(source, options).stem
        own = replace(_for_layer(options, name or stem), one_layer=name is not None)
        part = _read_source(source, name, format, own, [rows for _, rows in tables])
        timetables += part.kind == "station"
        if name is None and not _has_layers(part):
            name = stem
        if (
            part.kind is not None
            and len(sources) > 1
            and not kinds
            and not isinstance(nodes, str | PathLike | list)
        ):
            kinds = [kind or part.kind]
        draft.extend(_as_layer(part, name, kinds))
    if date is not None and not timetables:
        raise InputError(
            "date= is for GTFS timetables. For a column of dates, pass time= (--time)."
        )

    if time is not None:
        draft.links = [_with_iso_dates(rows, time, dayfirst) for rows in draft.links]
    ids = sample_endpoints(draft.links)
    found = {Path(rows.origin).resolve() for rows in draft.nodes}
    for name, rows in tables:
        if Path(rows.origin).resolve() in found:
            # An export brings its own table of nodes.
            continue
        rows = named_node_rows(rows, options, draft.report, ids)
        draft.nodes.append(rows if name is None else _assign(rows, "kind", name))
    if kind is None and len(tables) == len(sources) == 1:
        choices = replace(choices, kind=tables[0][0])
    return Network(*build(draft, choices))


def _read_source(
    source: Source, name: str | None, format: str | None, options: Options, nodes: list[Rows]
) -> Draft:
    if isinstance(source, pd.DataFrame):
        origin = name or "links"
        draft = draft_if_matrix(source, origin, format, options)
        if draft is None:
            draft = draft_of_links(source, origin, options.naming, options.choices, nodes)
            if nodes and not any("kind" in rows.frame for rows in nodes):
                unsaid: dict = {"source_kind": None, "target_kind": None}
                draft.outlines = [replace(outline, **unsaid) for outline in draft.outlines]
    else:
        draft = read_file(File(source, options), format, nodes)
    draft.report.counts.setdefault("rows_read", sum(map(len, draft.links)))
    return draft


def _for_layer(options: Options, name: str | None) -> Options:
    """The options for a file that will be one layer, whose reader knows it by no name."""
    directed = options.choices.directed
    if not isinstance(directed, Mapping) or name not in directed:
        return options
    return replace(options, choices=replace(options.choices, directed=directed[str(name)]))


def _with_iso_dates(rows: Rows, time: str, dayfirst: bool | None) -> Rows:
    """Spell the dates in the column of times in the one way that the builder reads."""
    for name in [name for name in rows.frame if fold(name) == fold(time)]:
        first = "".join(texts_of(rows.holding(rows.frame.head(1)), name))
        if looks_like_date(first) and not re.match(r"\d{4}-\d\d-\d\d", first):
            cells = texts_of(rows, name)
            given = np.flatnonzero(cells != "")
            dates = parse_dates(cells[given], rows.holding(rows.frame.iloc[given]).where, dayfirst)
            return rows.assign(**{name: pd.Series(dates, given).reindex(range(len(rows))).array})
    return rows


def _days(date: Day | Sequence[Day] | None) -> tuple[datetime.date, ...] | Literal["all"]:
    if isinstance(date, str) and date == "all":
        return "all"
    given: Any = [] if date is None else date if pd.api.types.is_list_like(date) else [date]
    try:
        return tuple(sorted({datetime.datetime.fromisoformat(str(day)).date() for day in given}))
    except ValueError:
        raise InputError(
            f"date must be a day such as '2024-03-31', or 'all', not {date!r}."
        ) from None


def _named(sources: Any) -> list[tuple[str | None, Any]]:
    if isinstance(sources, Mapping):
        return [(str(name), source) for name, source in sources.items()]
    if isinstance(sources, list | tuple):
        return [(None, source) for source in sources]
    return [] if sources is None else [(None, sources)]


def _has_layers(draft: Draft) -> bool:
    return any({"layer", "source_layer"} & set(rows.frame) for rows in draft.links)


def _assign(rows: Rows, role: str, value: str) -> Rows:
    """Fill a role. What the file gave for it survives under another name, unless it is the same."""
    if role in rows.frame and (rows.frame[role] != value).any():
        rows = rows.holding(rows.frame.rename(columns={role: spare_name(role, rows.frame)}))
    return rows.assign(**{role: value})


def _as_layer(draft: Draft, name: str | None, kinds: list[str]) -> Draft:
    """Apply the name and the kinds that the user has given to one file."""
    if name is not None:
        draft.links = [_assign(rows, "layer", name) for rows in draft.links]
        outline = draft.outlines[0] if draft.outlines else Outline(name)
        directed = any(each.directed for each in draft.outlines) or outline.directed
        if len(draft.outlines) > 1:
            outline = replace(outline, family=None, context=None, time=None, derived_from=())
        draft.outlines = [replace(outline, name=name, directed=directed, declared=True)]
    if kinds:
        first, last = str(kinds[0]), str(kinds[-1])
        renamed: dict[str | None, str] = dict(zip(MODES, (first, last), strict=True))
        for outline in draft.outlines:
            renamed |= {outline.target_kind: last, outline.source_kind: first}
        # Where the file's nodes have two modes, its links may run either way between them.
        modes = any(rows.frame.get("kind", pd.Series()).isin(MODES).any() for rows in draft.nodes)
        if not modes or any(outline.source_kind for outline in draft.outlines):
            draft.links = [rows.assign(source_kind=first, target_kind=last) for rows in draft.links]
            draft.outlines = [
                replace(o, source_kind=first, target_kind=last) for o in draft.outlines
            ]
        draft.nodes = [
            rows.assign(kind=rows.frame["kind"].map(lambda kind: renamed.get(kind, kind)))
            if "kind" in rows.frame
            else rows.assign(kind=first)
            for rows in draft.nodes
        ]
    return draft
