"""A dataset's report: read what is stored, and write it as one HTML file."""

import json
import re
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from interplex.core.errors import InputError
from interplex.cypher.encoding.format_1 import is_uncalibrated
from interplex.cypher.encoding.names import check_name, is_safe
from interplex.cypher.queries.named import NAMES, is_name, named
from interplex.cypher.reading.results import read_records
from interplex.cypher.reading.snapshot import Snapshot
from interplex.database import Database
from interplex.plots.report.contents import FEATURED_LAYERS, MOST_RESULTS, Contents, is_partial
from interplex.plots.report.page import render
from interplex.plots.report.tables import Table
from interplex.plots.viewer.saving import save_page

#: Cypher reads \uXXXX before all else, even after a backslash, so a name must not spell one.
_BACKSLASH = "\\u005C"
_FITS = """\
MATCH (:Dataset {name: $dataset})-[:HAS_LAYER]->(l)-[:HAS_FIT]->(f)
WHERE f.stale IS NULL AND f.selection IS NULL AND NOT [l.name, f.name] IN $stale
RETURN l.name AS layer, f.name AS fit, f.model AS model, f.entropy AS entropy,
  f.parameters AS parameters, f.delta AS delta, f.d0 AS d0, f.tail_delta AS tail_delta,
  f.tail_delta_se AS tail_delta_se, f.residual AS residual
ORDER BY layer, fit
"""


def report(
    db: Database, dataset: str, path: str | PathLike[str] | None = None, *, replace: bool = False
) -> Path:
    """Write a stored dataset's findings, map, figures, tables and methods as one HTML file.

    It computes no fit or test, so store those first. Stale results are named and left out.

    Parameters
    ----------
    db : Database
        From `connect`.
    dataset : str
        The dataset's name.
    path : str or path, optional
        By default `<dataset>.html`.
    replace : bool
        Write over any file. Otherwise only an unedited report is replaced.

    Returns
    -------
    Path
        The file. It needs no network to be read.

    Examples
    --------
    >>> with ip.connect() as db:
    ...     db.save("frontier", ip.datasets.us_airlines()["F9"], replace=True)
    ...     ip.report(db, "frontier").name
    'frontier.html'
    """
    check_name("dataset", dataset)
    target = Path(re.sub(r"[^\w-]+", "_", dataset) + ".html" if path is None else path).expanduser()
    return save_page(target, lambda: render(read_contents(db, dataset)), replace)


def read_contents(db: Database, dataset: str) -> Contents:
    """All that a dataset's report shows, as of one revision."""

    def job(snapshot: Snapshot) -> Contents:
        network, entries = snapshot.network(), snapshot.catalog.results
        stale = set(snapshot.stale(entries))
        current = [entry for entry in entries if entry not in stale]
        fits = [one for one in current if one.analysis == "fit" and not one.selection]
        others = [one for one in current if one.analysis not in ("fit", "samples", "ensemble")]
        records = read_records(snapshot, [*fits, *others[-MOST_RESULTS:]])
        contents = Contents(
            dataset,
            network,
            fits=records[: len(fits)],
            results=[one for one in records[len(fits) :] if not is_uncalibrated(one)],
            uncalibrated=[(one.name, one.layer) for one in records if is_uncalibrated(one)],
            unread=max(len(others) - MOST_RESULTS, 0),
            stale=[(entry.name, entry.layer) for entry in entries if entry in stale],
        )
        kinds = snapshot.catalog.kinds
        names = {kind: entry.name_key for kind, entry in kinds.items() if entry.name_key}
        _revive_fits(contents)
        # Within the read, so that the tables and the network are of one revision.
        contents.tables = _tables(db, contents, names)
        return contents

    return db.read(dataset, job)


def _revive_fits(contents: Contents) -> None:
    """Bring back the fits that get figures, which also brings an old fit's estimates up to date."""
    featured = contents.featured_fits
    for record in dict.fromkeys([*featured, *contents.binned_fits]):
        from interplex.analytics.ensembles.fitted.fit import Fit

        # A fit that rests on the user's own function or matrix cannot be revived without it.
        with suppress(InputError):
            fit = Fit.from_record(record)
            contents.fits[contents.fits.index(record)] = fit.record()
            if record in featured and not fit.summary.get("degenerate"):
                contents.working_fits.append(fit)


def _tables(db: Database, contents: Contents, names: dict[str, str]) -> list[Table]:
    tables = []

    def add(key: str, title: str, query: str, **given: Any) -> None:
        parameters, text = {"dataset": contents.dataset, **given}, query
        if is_name(query):
            text, parameters = named(query).text, named(query).bind(parameters)
            parameters |= {NAMES: names} if NAMES in parameters else {}
        rows = db.query(text, parameters)
        if len(rows):
            code = f":param {_literal(parameters)};\n{text}"
            tables.append(Table(key, title, rows, code, layer=given.get("layer")))

    add("layers", "Layers", "layer_summary")
    add("hubs", "Best-linked nodes", "hubs", limit=50)
    shapes = [layer.pair_shape for layer in contents.network]
    if len(set(shapes)) < len(shapes):
        add("overlap", "Layers that link most of the same pairs", "layer_overlap", limit=50)
    if contents.fits:
        add("fits", "Fitted ensembles", _FITS, stale=[[at, name] for name, at in contents.stale])
    for fit in contents.featured_fits:
        if fit.summary.get("degenerate"):
            continue
        title = f"Least likely links of {fit.layer}, under the fit {fit.name}"
        add("surprising", title, "surprising_links", layer=fit.layer, fit=fit.name)
    predicted = [r for r in contents.results if any(x.type == "PREDICTED" for x in r.extra_links)]
    for record in predicted[-FEATURED_LAYERS:]:
        if not is_partial(record):
            by = record.name if record.fit is None else record.fit.name
            title = f"Likeliest absent links of {record.layer}, by {by}"
            add("predicted", title, "predicted_links", layer=record.layer, fit=by)
    for layer in contents.weighted_layers:
        add("strongest", f"Heaviest links of {layer.name}", "strongest_links", layer=layer.name)
    return tables


def _literal(value: Any) -> str:
    """A parameter's value in Cypher, which is JSON but for backslashes and the keys of a map."""
    if not isinstance(value, dict):
        return json.dumps(value).replace("\\\\", 2 * _BACKSLASH)
    entries = []
    for key, item in value.items():
        name = key if is_safe(key) else "`" + key.replace("`", "``").replace("\\", _BACKSLASH) + "`"
        entries.append(f"{name}: {_literal(item)}")
    return "{" + ", ".join(entries) + "}"
