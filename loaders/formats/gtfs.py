"""GTFS timetables: a layer for each route type, between stations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.draft import Draft, direction_of
from interplex.core.ingest.numbers import column_numbers
from interplex.core.ingest.rows import SKIP_HINT, Rows, among, encode, texts_of
from interplex.core.report import Report
from interplex.core.spaces import on_sphere
from interplex.core.text import TEXT
from interplex.loaders.formats.service_days import WEEKDAYS, Calendar, typical_day
from interplex.loaders.text.files import File
from interplex.loaders.text.grid import Grid

_MODES = {0: "tram", 1: "subway", 2: "rail", 3: "bus", 4: "ferry", 5: "cable_tram"}
_MODES |= {6: "aerial_lift", 7: "funicular", 11: "trolleybus", 12: "monorail", 405: "monorail"}
# The extended types, by their hundreds.
_FAMILIES = {1: "rail", 2: "coach", 3: "rail", 4: "subway", 5: "subway", 6: "subway", 7: "bus"}
_FAMILIES |= {8: "trolleybus", 9: "tram", 10: "ferry", 11: "air", 12: "ferry", 13: "aerial_lift"}
_FAMILIES |= {14: "funicular", 15: "taxi"}
_TRANSFER = "transfer"


def read_gtfs(feed: File) -> Draft:
    """Link consecutive stops. A link's weight is the number of trips that use it on one day."""
    stops = _table(feed, "stops", ["stop_id"])
    routes = _table(feed, "routes", ["route_id", "route_type"])
    trips = _table(feed, "trips", ["trip_id", "route_id"])
    calls = _table(feed, "stop_times", ["trip_id", "stop_id", "stop_sequence"])
    choices = feed.options.choices
    skip, draft = choices.skip_invalid, Draft(kind="station")
    report = draft.report

    station, nodes = _stations(stops)
    mode, modes = pd.factorize(texts_of(routes, "route_type").map(_mode))
    route = _look_up(trips, "route_id", routes, "route_id", skip)
    trip = _look_up(calls, "trip_id", trips, "trip_id", skip)
    stop = _look_up(calls, "stop_id", stops, "stop_id", skip, optional=True)
    trip = np.where(np.append(route, -1)[trip] < 0, -1, trip)
    order, served, left_out = _ordered_calls(calls, trip, skip)
    arrival, departure = _times(calls, order, trip[order], stops, stop[order], report)
    timetable = pd.DataFrame(
        {
            "trip": trip[order],
            "mode": mode[route[trip[order]]],
            "station": np.append(station, -1)[stop[order]],
            "arrival": arrival,
            "departure": departure,
        }
    )[served]
    transfers = _transfers(feed, stops, station)
    runs = _runs(feed, trips, report)
    directed = np.array([bool(direction_of(choices.directed, name)) for name in modes], bool)
    ids, days = texts_of(nodes, "id"), _days(feed, trips, runs, report)
    for day, running in days.items():
        today = timetable[running[timetable["trip"]]]
        report.add("rows_read", len(calls))
        for fate, count in (left_out | {"on_other_days": len(timetable) - len(today)}).items():
            if count:
                report.add(fate, count)
        links = _links(today, runs, directed, report)
        links = links.assign(layer=modes[links["layer"]])
        if len(transfers):
            walks = _transfer_links(feed, transfers, today["station"].to_numpy(), report)
            links = pd.concat([links, walks], ignore_index=True) if len(walks) else links
        links = links.assign(source=ids[links["source"]], target=ids[links["target"]])
        draft.links.append(Rows(links.assign(date=day) if len(days) > 1 else links, calls.origin))
    kept = texts_of(nodes, "location_type").isin(["", "0", "1"])
    draft.nodes = [nodes.holding(nodes.frame[kept].drop(columns="location_type", errors="ignore"))]
    draft.time = "date" if len(days) > 1 else None
    return draft


def _ordered_calls(
    calls: Rows, trip: np.ndarray, skip: bool
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """The calls along each trip, which of them let passengers on or off, and counts of the rest."""
    sequence, _ = column_numbers(calls, "stop_sequence")
    if not np.isfinite(sequence).all():
        raise calls.error(np.isfinite(sequence).argmin(), "stop_sequence is not a number.")
    order = np.lexsort((sequence, trip))
    order = order[trip[order] >= 0]
    repeated = np.flatnonzero((np.diff(trip[order]) == 0) & (np.diff(sequence[order]) == 0))
    if len(repeated) and not skip:
        first, second = order[repeated[0] : repeated[0] + 2]
        raise InputError(
            f"{calls.where(first, second)}: trip {calls.frame['trip_id'].iloc[first]} repeats "
            f"stop_sequence {sequence[first]:.0f}. {SKIP_HINT}"
        )
    unordered = np.isin(trip[order], trip[order[repeated]])
    passing = (texts_of(calls, "pickup_type") == "1") & (texts_of(calls, "drop_off_type") == "1")
    passing = passing[order] & ~unordered
    return (
        order,
        ~unordered & ~passing,
        {
            "without_known_stop_or_trip": len(calls) - len(order),
            "in_trips_without_order": int(unordered.sum()),
            "passing_calls": int(passing.sum()),
        },
    )


def _times(
    calls: Rows, order: np.ndarray, trip: np.ndarray, stops: Rows, stop: np.ndarray, report: Report
) -> tuple[np.ndarray, np.ndarray]:
    """Arrivals and departures of the calls in `order`. Blanks between timepoints are filled."""
    times = [_seconds(calls, name)[order] for name in ("arrival_time", "departure_time")]
    arrival, departure = (np.where(np.isnan(own), far, own) for own, far in (times, times[::-1]))
    timed, blank = np.flatnonzero(~np.isnan(arrival)), np.flatnonzero(np.isnan(arrival))
    gap = np.searchsorted(timed, blank)
    inside = (gap > 0) & (gap < len(timed))
    inside[inside] = trip[timed[gap[inside] - 1]] == trip[timed[gap[inside]]]
    blank, before, after = blank[inside], timed[gap[inside] - 1], timed[gap[inside]]
    if not len(blank):
        return arrival, departure
    places = np.column_stack([_numbers(stops, name) for name in ("stop_lat", "stop_lon")])
    points = on_sphere(np.append(places, [[np.nan, np.nan]], axis=0))[stop]
    straight = np.linalg.norm(np.diff(points, axis=0), axis=1)
    # The way gone, by the best measure that a gap has throughout: stops, beelines or the shape.
    share = (blank - before) / (after - before)
    for steps in (straight, np.diff(_numbers(calls, "shape_dist_traveled")[order])):
        known = np.isfinite(steps) & (steps >= 0)
        way, faults = (np.cumsum(np.append(0, x)) for x in (np.where(known, steps, 0), ~known))
        whole = way[after] - way[before]
        usable = (faults[after] == faults[before]) & (whole > 0)
        np.divide(way[blank] - way[before], whole, out=share, where=usable)
    estimate = departure[before] + share * (arrival[after] - departure[before])
    arrival[blank] = departure[blank] = estimate
    report.notes.append(f"{calls.origin}: {len(blank):,} blank times are interpolated.")
    return arrival, departure


def _numbers(rows: Rows, name: str) -> np.ndarray:
    """An optional column. NaN where it has no number."""
    return column_numbers(rows, name)[0] if name in rows.frame else np.full(len(rows), np.nan)


def _links(
    timetable: pd.DataFrame, runs: np.ndarray, directed: np.ndarray, report: Report
) -> pd.DataFrame:
    """Count the trips between consecutive stations. `directed` has a value for each mode."""
    trip, mode, station, arrival, departure = (timetable[name].to_numpy() for name in timetable)
    start = np.flatnonzero(np.diff(trip) == 0)
    report.add("last_stops", len(trip) - len(start))
    placed = (station[start] >= 0) & (station[start + 1] >= 0)
    if not placed.all():
        report.add("without_known_stop_or_trip", np.count_nonzero(~placed))
    start = start[placed]
    source, target = _oriented(station[start], station[start + 1], directed[mode[start]])
    travel = arrival[start + 1] - departure[start]
    hops = pd.DataFrame({"layer": mode[start], "source": source, "target": target})
    hops = hops.assign(trip=trip[start], travel_time=np.where(travel < 0, np.nan, travel))
    hops = hops[source != target]
    again = hops.duplicated(["trip", "source", "target"])
    count = runs[hops["trip"]]
    by_link = hops.assign(weight=np.where(again, 0, count)).groupby(["layer", "source", "target"])
    links = by_link["weight"].sum().reset_index()
    link, travel = by_link.ngroup().to_numpy(), hops["travel_time"].to_numpy()
    links["travel_time"] = _medians(link, travel, count, len(links))
    report.add("self_loops", len(start) - len(hops))
    report.add("duplicates", len(hops) - len(links))
    return links


def _oriented(
    source: np.ndarray, target: np.ndarray, directed: np.ndarray | bool
) -> tuple[np.ndarray, np.ndarray]:
    """Give both directions of an undirected link the same ends."""
    kept = (source <= target) | directed
    return np.where(kept, source, target), np.where(kept, target, source)


def _medians(group: np.ndarray, values: np.ndarray, count: np.ndarray, size: int) -> np.ndarray:
    """The median of each group, in which a value stands `count` times. NaN is left out."""
    order = np.lexsort((values, group))
    order = order[~np.isnan(values[order])]
    totals = np.bincount(group[order], count[order], size)
    middle, reached = np.cumsum(totals) - totals / 2, np.cumsum(count[order])
    ordered = np.append(values[order], np.nan)
    low, high = (ordered[reached.searchsorted(middle, side)] for side in ("left", "right"))
    return np.where(totals > 0, (low + high) / 2, np.nan)


def _transfers(feed: File, stops: Rows, station: np.ndarray) -> pd.DataFrame:
    """The rows of `transfers.txt`, between stations. An end that is not known is -1."""
    rows = _optional_table(feed, "transfers", [])
    source, target = (
        np.append(station, -1)[_look_up(rows, name, stops, "stop_id", True)]
        for name in ("from_stop_id", "to_stop_id")
    )
    directed = bool(direction_of(feed.options.choices.directed, _TRANSFER))
    source, target = _oriented(source, target, directed)
    seconds = _numbers(rows, "min_transfer_time")
    return pd.DataFrame({"source": source, "target": target}).assign(
        travel_time=np.where(seconds < 0, np.nan, seconds),
        forbidden=texts_of(rows, "transfer_type") == "3",
    )


def _transfer_links(
    feed: File, transfers: pd.DataFrame, served: np.ndarray, report: Report
) -> pd.DataFrame:
    """Link the stations that are `served` on the day, where passengers may change between them."""
    ends = transfers[["source", "target"]].to_numpy()
    report.add("rows_read", len(transfers))
    kept = np.ones(len(transfers), bool)
    for fate, out in {
        "forbidden_transfers": transfers["forbidden"].to_numpy(),
        "without_known_stop_or_trip": (ends < 0).any(axis=1),
        "transfers_within_stations": ends[:, 0] == ends[:, 1],
        "transfers_without_service": ~np.isin(ends, served).all(axis=1),
        "transfers_left_out": np.full(len(kept), feed.options.one_layer),
    }.items():
        if (out & kept).any():
            report.add(fate, (out & kept).sum())
        kept &= ~out
    links = transfers[kept].groupby(["source", "target"])["travel_time"].median().reset_index()
    report.add("duplicates", kept.sum() - len(links))
    if "transfers_left_out" in report.counts:
        report.doubt(
            f"{feed.name} is read as one layer of trips, so stations that meet only by "
            f"transfers.txt are not joined. Without a name, it also gives the layer {_TRANSFER!r}."
        )
    elif len(links):
        untimed = links["travel_time"].isna().sum()
        report.notes.append(
            f"{feed.name}: the layer {_TRANSFER!r} has {len(links):,} links of weight 1, from "
            "transfers.txt." + f" The feed gives no time for {untimed:,} of them." * bool(untimed)
        )
    return links.assign(layer=_TRANSFER, weight=1.0)


def _days(feed: File, trips: Rows, runs: np.ndarray, report: Report) -> dict[str, np.ndarray]:
    """For each day to be read, which trips run on it."""
    wanted = feed.options.dates
    weekly = _optional_table(feed, "calendar", ["service_id", *WEEKDAYS, "start_date", "end_date"])
    changes = _optional_table(feed, "calendar_dates", ["service_id", "date", "exception_type"])
    undated = "service_id" not in trips.frame or not (len(weekly) or len(changes))
    if undated and wanted not in ((), "all"):
        raise InputError(f"{feed.name} has no calendar, so it cannot be read for a date.")
    if undated or wanted == "all":
        report.notes.append(f"{feed.name}: a weight counts every trip, whatever days it runs on.")
        return {"": np.ones(len(trips), bool)}
    service, services = pd.factorize(texts_of(trips, "service_id"))
    calendar = Calendar(services, weekly, changes)
    days, totals = calendar.daily_totals(np.bincount(service, runs))
    if not len(days):
        raise InputError(f"No trip of {feed.name} runs on any day. To count all, pass date='all'.")
    running = {}
    for day in np.array(wanted or [typical_day(days, totals)], "datetime64[D]"):
        if day not in days:
            raise InputError(
                f"No trip of {feed.name} runs on {day}. It covers {days[0]} to {days[-1]}."
            )
        running[str(day)] = calendar.running(day)[service]
    if not wanted:
        [(day, today)] = running.items()
        report.notes.append(
            f"{feed.name}: a weight is the number of trips on a typical day, "
            f"{pd.Timestamp(day).day_name()} {day}, when {today.sum():,} of its {len(trips):,} "
            "trips run. Choose another with date= (--date)."
        )
    report.method["dates"] = list(running)
    return running


def _optional_table(feed: File, name: str, needed: Sequence[str]) -> Rows:
    file = (feed.members or {}).get(f"{name}.txt")
    if file is None or not file.text.strip():
        return Rows(pd.DataFrame(columns=list(needed), dtype=TEXT), f"{name}.txt")
    return _table(feed, name, needed)


def _table(feed: File, name: str, needed: Sequence[str]) -> Rows:
    file = (feed.members or {}).get(f"{name}.txt")
    if file is None:
        raise InputError(f"{feed.name} is no GTFS feed: it has no {name}.txt.")
    grid = Grid(file, file.text, ",")
    names = [name.strip().lower() for name in grid.head[0].cells]
    if absent := [column for column in needed if names.count(column) != 1]:
        raise file.error(grid.head[0].line, f"the header needs one column {some(absent)}.")
    rows = grid.rows(1, names, least=1)
    return rows.holding(rows.frame.loc[:, ~rows.frame.columns.duplicated()])


def _look_up(
    rows: Rows, name: str, table: Rows, key: str, skip: bool, optional: bool = False
) -> np.ndarray:
    """For each row, the position in `table` of the one that it refers to, or -1."""
    keys = texts_of(table, key)
    if keys.has_duplicates:
        twice = keys[keys.duplicated()][0]
        raise InputError(f"{table.where(*np.flatnonzero(keys == twice)[:2])}: {twice!r} repeats.")
    [codes], texts = encode([rows], name)
    found = keys.get_indexer(texts)
    unknown = ((found < 0) & ~((texts == "") & optional))[codes]
    if unknown.any() and not skip:
        cause = f"the {name} {texts[codes[unknown.argmax()]]!r} is not in {table.origin}."
        raise rows.error(unknown.argmax(), f"{cause} {SKIP_HINT}")
    return found[codes]


def _stations(stops: Rows) -> tuple[np.ndarray, Rows]:
    """For each stop, the position of its station among the places without a parent. Also those."""
    names = {"stop_id": "id", "stop_name": "name", "stop_lat": "lat", "stop_lon": "lon"}
    columns = [name for name in (*names, "location_type") if name in stops.frame]
    places = stops.holding(stops.frame[columns].rename(columns=names))
    ids, parents = texts_of(stops, "stop_id"), texts_of(stops, "parent_station")
    parents = parents.where(parents != "", ids)
    # Platforms whose parent has no row are still one station, at the first of them.
    absent = ~among(parents, ids) & ~parents.duplicated()
    absent &= texts_of(stops, "location_type").isin(["", "0"])
    unlisted = places.frame[absent].assign(id=parents[absent].array)
    places = places.holding(pd.concat([places.frame, unlisted]))
    own = np.arange(len(places))
    parent = _look_up(
        stops.assign(parent_station=parents.array), "parent_station", places, "id", True
    )
    parent = np.concatenate([parent, own[len(stops) :]])
    parent = np.where(parent < 0, own, parent)
    # A boarding area belongs to a platform, and that to a station.
    station = parent[parent]
    top = station == own
    number = np.where(top, np.cumsum(top) - 1, -1)
    return number[station[: len(stops)]], places.holding(places.frame[top])


def _mode(route_type: str) -> str:
    number = int(route_type) if route_type.isdecimal() and len(route_type) < 5 else -1
    return _MODES.get(number) or _FAMILIES.get(number // 100) or f"route_type_{route_type}"


def _seconds(rows: Rows, name: str) -> np.ndarray:
    """Times such as 8:00:00 and 25:35:00. NaN where there is none."""
    [codes], texts = encode([rows], name)
    parts = texts.str.extract(r"^([0-9]{1,4}):([0-9]{2})(?::([0-9]{2}))?$").astype(float)
    seconds = (parts[0] * 3600 + parts[1] * 60 + parts[2].fillna(0)).to_numpy()
    wrong = (np.isnan(seconds) & (texts != ""))[codes]
    if wrong.any():
        raise rows.error(wrong.argmax(), f"{texts[codes[wrong.argmax()]]!r} is not a time.")
    return seconds[codes]


def _runs(feed: File, trips: Rows, report: Report) -> np.ndarray:
    """How many trips each one stands for, by `frequencies.txt`."""
    columns = ["trip_id", "start_time", "end_time", "headway_secs"]
    periods = _optional_table(feed, "frequencies", columns)
    if not len(periods):
        return np.ones(len(trips))
    trip = _look_up(periods, "trip_id", trips, "trip_id", feed.options.choices.skip_invalid)
    length = _seconds(periods, "end_time") - _seconds(periods, "start_time")
    headway, _ = column_numbers(periods, "headway_secs")
    if not (right := (headway >= 1) & (length >= 0)).all():
        raise periods.error(right.argmin(), "expected a period of time and a headway in seconds.")
    runs = np.bincount(trip[trip >= 0], np.ceil(length / headway)[trip >= 0], len(trips))
    if runs.any():
        report.notes.append(
            f"{np.count_nonzero(runs):,} trips in frequencies.txt count as {runs.sum():,.0f} runs."
        )
    return np.maximum(runs, 1)
