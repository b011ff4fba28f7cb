"""GTFS timetables: a layer for each route type, between stations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.draft import Draft, direction_of
from interplex.core.ingest.numbers import column_numbers
from interplex.core.ingest.rows import SKIP_HINT, Rows, among, encode, texts_of
from interplex.core.report import Report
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
    order, left_out = _served_calls(calls, np.where(np.append(route, -1)[trip] < 0, -1, trip), skip)
    timetable = pd.DataFrame(
        {
            "trip": trip[order],
            "mode": mode[route[trip[order]]],
            "station": np.append(station, -1)[stop[order]],
            "arrival": _seconds(calls, "arrival_time")[order],
            "departure": _seconds(calls, "departure_time")[order],
        }
    )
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
        links = links.assign(
            layer=modes[links["layer"]], source=ids[links["source"]], target=ids[links["target"]]
        )
        draft.links.append(Rows(links.assign(date=day) if len(days) > 1 else links, calls.origin))
    kept = texts_of(nodes, "location_type").isin(["", "0", "1"])
    draft.nodes = [nodes.holding(nodes.frame[kept].drop(columns="location_type", errors="ignore"))]
    draft.time = "date" if len(days) > 1 else None
    return draft


def _served_calls(calls: Rows, trip: np.ndarray, skip: bool) -> tuple[np.ndarray, dict[str, int]]:
    """The calls where passengers can get on or off, along each trip. Also counts of the others."""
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
    return order[~unordered & ~passing], {
        "without_known_stop_or_trip": len(calls) - len(order),
        "in_trips_without_order": int(unordered.sum()),
        "passing_calls": int(passing.sum()),
    }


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
    source, target = station[start], station[start + 1]
    turned = (source > target) & ~directed[mode[start]]
    source, target = np.where(turned, target, source), np.where(turned, source, target)
    travel = arrival[start + 1] - departure[start]
    hops = pd.DataFrame({"layer": mode[start], "source": source, "target": target})
    hops = hops.assign(trip=trip[start], travel_time=np.where(travel < 0, np.nan, travel))
    hops = hops[source != target]
    again = hops.duplicated(["trip", "source", "target"])
    links = (
        hops.assign(weight=np.where(again, 0, runs[hops["trip"]]))
        .groupby(["layer", "source", "target"], as_index=False)
        .agg(weight=("weight", "sum"), travel_time=("travel_time", "median"))
    )
    report.add("self_loops", len(start) - len(hops))
    report.add("duplicates", len(hops) - len(links))
    return links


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
