"""The days on which the services of a GTFS feed run."""

from datetime import date

import numpy as np
import pandas as pd

from interplex.core.ingest.rows import Rows, texts_of

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_A_MONDAY = np.datetime64("1970-01-05")


class Calendar:
    """`calendar.txt` and `calendar_dates.txt`, for the `services` that trips name."""

    def __init__(self, services: pd.Index, weekly: Rows, changes: Rows) -> None:
        count = len(services)
        self._weekdays = np.zeros((count, 7), bool)
        self._start, self._end = np.full((2, count), _A_MONDAY)
        weekly = weekly.holding(weekly.frame.drop_duplicates())
        if (twice := texts_of(weekly, "service_id").duplicated()).any():
            raise weekly.error(twice.argmax(), "this service_id has a calendar already.")
        service = services.get_indexer(texts_of(weekly, "service_id"))
        weekly, service = weekly.holding(weekly.frame[service >= 0]), service[service >= 0]
        for at, name in enumerate(WEEKDAYS):
            self._weekdays[service, at] = _is_one(weekly, name, ("", "0"))
        self._start[service], self._end[service] = (
            _days(weekly, f"{e}_date") for e in ("start", "end")
        )
        table = pd.DataFrame(
            {
                "service": services.get_indexer(texts_of(changes, "service_id")),
                "day": (_days(changes, "date") - _A_MONDAY).astype(int),
                "runs": _is_one(changes, "exception_type", ("2",)),
            }
        )
        table = table[table["service"] >= 0].drop_duplicates(["service", "day"], keep="last")
        self._changed, self._added = table["service"].to_numpy(), table["runs"].to_numpy()
        self._changed_on = _A_MONDAY + table["day"].to_numpy()

    def running(self, day: np.datetime64) -> np.ndarray:
        """Whether each service runs on a day."""
        running = self._usually(np.arange(len(self._start)), day)
        today = self._changed_on == day
        running[self._changed[today]] = self._added[today]
        return running

    def daily_totals(self, trips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The days on which anything runs, and the sum on each of the services' `trips`."""
        regular = self._weekdays.any(axis=1) & (self._start <= self._end)
        known = np.concatenate([self._start[regular], self._end[regular], self._changed_on])
        if not len(known):
            return known, np.empty(0)
        days = np.arange(known.min(), known.max() + 2)
        totals = np.zeros(len(days))
        first, after = ((e[regular] - days[0]).astype(int) for e in (self._start, self._end + 1))
        for weekday in range(7):
            weights = (trips * self._weekdays[:, weekday])[regular]
            steps = np.bincount(first, weights, len(days)) - np.bincount(after, weights, len(days))
            totals += np.cumsum(steps) * (_weekday(days) == weekday)
        change = self._added.astype(int) - self._usually(self._changed, self._changed_on)
        places = (self._changed_on - days[0]).astype(int)
        totals += np.bincount(places, change * trips[self._changed], len(days))
        return days[totals > 0], totals[totals > 0]

    def _usually(self, services: np.ndarray, days: np.ndarray | np.datetime64) -> np.ndarray:
        within = (self._start[services] <= days) & (days <= self._end[services])
        return within & self._weekdays[services, _weekday(days)]


def typical_day(days: np.ndarray, totals: np.ndarray) -> np.datetime64:
    """The first weekday with the median number of trips, among those of full service.

    A holiday, or a day after most calendars have ended, has under half the trips of the busiest.
    """
    chosen = np.is_busday(days) if np.is_busday(days).any() else np.ones(len(days), bool)
    chosen &= totals >= totals[chosen].max() / 2
    median = np.sort(totals[chosen])[chosen.sum() // 2]
    return days[chosen & (totals == median)][0]


def _weekday(days: np.ndarray | np.datetime64) -> np.ndarray:
    return (np.asarray(days) - _A_MONDAY).astype(int) % 7


def _is_one(rows: Rows, name: str, others: tuple[str, ...]) -> np.ndarray:
    texts = texts_of(rows, name)
    if not (known := texts.isin(["1", *others])).all():
        cause = f"the {name} {texts[known.argmin()]!r} is neither 1 nor {others[-1]}."
        raise rows.error(known.argmin(), cause)
    return texts == "1"


def _days(rows: Rows, name: str) -> np.ndarray:
    codes, texts = pd.factorize(texts_of(rows, name))
    days = np.empty(len(texts), "datetime64[D]")
    for at, text in enumerate(texts):
        try:
            days[at] = date.fromisoformat(text)
        except ValueError:
            cause = f"the {name} {text!r} is not a date such as 20240331."
            raise rows.error((codes == at).argmax(), cause) from None
    return days[codes]
