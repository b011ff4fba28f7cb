"""Where a pair lies within its bin of distance.

A binned fit takes W for flat in each bin, whereas links favour its short pairs. The gap is slight
for one pair, but layers and covariates share it, and over many links it passes for a finding.
"""

from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.pair_lists import PairList

# On a lattice, lengths may not vary within bins. Their unit is at least this share of the usual.
_LEAST_SPREAD = 0.01
# A length counts as at least this share of the first edge.
_SHORTEST = 0.25
# With fewer links, estimates of the two slopes are mostly chance.
_FEWEST_LINKS = 200


class WithinBins(NamedTuple):
    """Two covariates: a pair's length and its logarithm, each less that of its bin's links."""

    design: Design
    #: A row for each bin.
    centres: np.ndarray
    spreads: np.ndarray
    #: No pair counts as longer.
    longest: float = np.inf

    @classmethod
    def of(cls, design: Design, links: PairList) -> "WithinBins | None":
        if not len(design.edges):
            return None
        lengths, bins = lengths_and_logs(design, *links[:2]), links.bin - design.bins.start
        size = design.bins.stop - design.bins.start
        totals = np.column_stack([np.bincount(bins, own, size) for own in lengths.T])
        centres = totals / np.bincount(bins, minlength=size).clip(1)[:, None]
        least = _LEAST_SPREAD * np.array([np.median(design.edges), 1])
        return cls(design, centres, np.maximum((lengths - centres[bins]).std(axis=0), least))

    @classmethod
    def for_estimates(cls, design: Design, links: PairList) -> "WithinBins | None":
        """Capped at the longest link, or the open bin's far pairs would hold the slopes back."""
        found = cls.of(design, links) if len(links.first) >= _FEWEST_LINKS else None
        return found and found._replace(longest=lengths_and_logs(design, *links[:2])[:, 0].max())

    def added_to(self, pairs: PairList) -> PairList:
        offsets = lengths_and_logs(self.design, *pairs[:2], self.longest)
        offsets -= self.centres[pairs.bin - self.design.bins.start]
        return pairs._replace(covariates=np.hstack([pairs.covariates, offsets / self.spreads]))


def lengths_and_logs(
    design: Design, first: np.ndarray, second: np.ndarray, longest: float = np.inf
) -> np.ndarray:
    """A row for each pair of roles. Pairs in different parts all count as short."""
    assert design.space is not None
    lengths = design.space.between(first, second)
    lengths = np.where(np.isfinite(lengths), lengths, 0).clip(_SHORTEST * design.edges[0], longest)
    return np.column_stack([lengths, np.log(lengths)])
