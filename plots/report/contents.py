"""What a report is made from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.results import Record
from interplex.plots.drawing.values import is_weighted
from interplex.plots.drawing.words import allowed_for
from interplex.plots.report.tables import Table

if TYPE_CHECKING:
    from interplex.analytics.ensembles.fitted.fit import Fit

#: How many layers get their own sentences, tables and figures.
FEATURED_LAYERS = 4
#: How many nodes, layers or sets a sentence names.
MOST_NAMED = 3
MOST_RESULTS = 30


@dataclass
class Contents:
    """A stored dataset and its current results, oldest first."""

    dataset: str
    network: Network
    fits: list[Record] = field(default_factory=list)
    results: list[Record] = field(default_factory=list)
    #: The number of older results that were not read.
    unread: int = 0
    #: The name and layer of each stale result.
    stale: list[tuple[str, str | None]] = field(default_factory=list)
    #: Those of each test that is left out because its p-values cannot be trusted.
    uncalibrated: list[tuple[str, str | None]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    #: Those of `featured_fits` that could be brought back to life.
    working_fits: list["Fit"] = field(default_factory=list)

    @cached_property
    def by_size(self) -> list[Layer]:
        """The layers that have links and are not made from others, largest first."""
        return sorted(filter(len, self.network.primary()), key=lambda one: (-len(one), one.name))

    @property
    def latest_fits(self) -> dict[str | None, Record]:
        return {fit.layer: fit for fit in self.fits}

    @property
    def featured_fits(self) -> list[Record]:
        latest = self.latest_fits
        return [latest[one.name] for one in self.by_size if one.name in latest][:FEATURED_LAYERS]

    @property
    def binned_fits(self) -> list[Record]:
        latest = {
            fit.layer: fit
            for fit in self.fits
            if "w" in fit.tables and not fit.summary.get("degenerate")
        }
        return [latest[one.name] for one in self.by_size if one.name in latest][:FEATURED_LAYERS]

    @property
    def weighted_layers(self) -> list[Layer]:
        return [layer for layer in self.by_size if is_weighted(layer)][:FEATURED_LAYERS]

    def tables_of(self, key: str) -> list[Table]:
        return [table for table in self.tables if table.key == key]

    def whole(self, analysis: str) -> list[Record]:
        """The results of an analysis, except those of a subgraph."""
        return [one for one in self.results if one.analysis == analysis and not is_partial(one)]

    def given(self, record: Record) -> list[str]:
        """What the fits behind an overlap or a test take as given."""
        used = record.options["fits"].items()
        words = [
            word for fit in self.fits if (fit.layer, fit.name) in used for word in allowed_for(fit)
        ]
        names = ", ".join(dict.fromkeys(name for _, name in used))
        return list(dict.fromkeys(words)) or [f"the fit “{names}”"]

    @property
    def with_coefficients(self) -> list[Record]:
        """The gravity models, and the fits that have covariates."""
        fits = [
            fit
            for fit in self.fits
            if fit.options["specification"].get("covariates") and not fit.summary.get("degenerate")
        ]
        found = [
            one
            for one in (*fits, *self.whole("gravity"))
            if len(one.tables.get("coefficients", ()))
        ]
        return found[-FEATURED_LAYERS:]

    @property
    def fitted_overlaps(self) -> list[Record]:
        return [one for one in self.whole("overlap") if "expected" in one.summary][-3:]


def is_partial(record: Record) -> bool:
    return any(layer.selection for layer in record.inputs)
