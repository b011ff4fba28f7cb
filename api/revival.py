"""Stored results, back as the classes that wrote them."""

from typing import Any, TypeVar

import interplex
from interplex.core.errors import InputError
from interplex.core.results import Record, Result
from interplex.cypher.reading.results import read_records
from interplex.cypher.reading.snapshot import Snapshot

R = TypeVar("R", bound=Result)

#: The public class of each analysis, by name, so that only the one in use is imported.
_CLASSES = {
    "fit": "Fit",
    "enrichment": "Enrichment",
    "factorisation": "Factorisation",
    "samples": "Samples",
    "predicted": "RankedLinks",
    "surprising": "RankedLinks",
    "measure": "Measure",
    "changes": "Changes",
    "timeline": "Timeline",
    "sweep": "ThresholdSweep",
    "prediction": "Prediction",
    "profiles": "CommunityProfiles",
    "gravity": "Gravity",
    "overlap": "Overlap",
    "test": "NullTest",
    "comparison": "Comparison",
    "theory": "TheoryTables",
}


def read_fits(snapshot: Snapshot, name: str, layers: list[str] | None) -> list[Record]:
    """The results of a name in these layers, or else in each layer that has such a fit."""
    stored = snapshot.catalog
    if layers is None:
        entries = [one for one in stored.results if (one.name, one.analysis) == (name, "fit")]
    else:
        entries = [stored.result(name, layer) for layer in layers]
    # With no such fit, the look-up by name alone gives the error and its hint.
    return read_records(snapshot, entries or [stored.result(name, None)])


def read_with_parts(
    snapshot: Snapshot, name: str, layer: str | None
) -> tuple[Record, list[Record]]:
    """A record and, if it is the total of a `NetworkFit`, its fits, unless one has since gone."""
    entry = snapshot.catalog.result(name, layer)
    [record] = read_records(snapshot, [entry])
    if record.analysis != "ensemble":
        return record, []
    # A total does not list its fits' names, and a name may have passed to a later fit. So a fit is
    # known by its entropy. Of equal fits, the one that the total is named after is taken.
    inputs = set(map(tuple, entry.inputs))
    stored = sorted(snapshot.catalog.results, key=lambda one: (one.name in name, len(one.name)))
    fits = {
        (one.layer, one.shown.get("entropy")): one
        for one in stored
        if one.analysis == "fit" and inputs.issuperset(map(tuple, one.inputs))
    }
    wanted = list(record.tables["layers"][["layer", "entropy"]].itertuples(index=False, name=None))
    if not fits.keys() >= set(wanted):
        return record, []
    return record, read_records(snapshot, [fits[key] for key in wanted])


def revived(record: Record, parts: list[Record], expect: type[R], **given: Any) -> R:
    """The result of a record. `given` is what could not be stored, such as a fit's `cost`."""
    given = {name: value for name, value in given.items() if value is not None}
    if parts:
        result: Result = _network_fit(record, parts, given)
    else:
        kind = getattr(interplex, _CLASSES.get(record.analysis, "Result"))
        result = kind.from_record(record, **given)
    if not isinstance(result, expect):
        raise InputError(
            f"Result {record.name!r} is a {type(result).__name__}, not a {expect.__name__}."
        )
    return result


def _network_fit(total: Record, parts: list[Record], given: dict[str, Any]) -> Result:
    fits = {}
    for part in parts:
        # The layers may have different models, of which only some have a cost of the user's.
        own = {name: given[name] for name in given.keys() & part.options["specification"]["given"]}
        fits[str(part.layer)] = interplex.Fit.from_record(part, **own)
    left_out = total.tables.get("left_out")
    return interplex.NetworkFit(fits, None if left_out is None else dict(left_out.to_numpy()))
