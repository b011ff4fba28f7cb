"""The account of how a network came to be."""

import pickle
from dataclasses import dataclass, field
from typing import Any, SupportsInt

from interplex.core.errors import warn


@dataclass
class Report:
    """What a load or an inference did with its input: named counts, and notes in sentences.

    `Network.report` gives a copy, so a change to it leaves the network as it is.

    Examples
    --------
    >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "a", "c"]})
    >>> print(ip.read_network(links).report)
    rows read: 3, links: 1, duplicates: 0, reverse copies: 1, self loops: 1
    """

    #: How many rows, samples or pairs met each fate.
    counts: dict[str, int] = field(default_factory=dict)
    #: What was assumed or is in doubt.
    notes: list[str] = field(default_factory=list)
    #: How an inferred network was made, as JSON values: the call, its options, the version and
    #: the samples used.
    method: dict[str, Any] = field(default_factory=dict)

    def doubt(self, note: str) -> None:
        """Internal: add a note that the user must not miss, and so raise it as a warning too."""
        self.notes.append(note)
        warn(note)

    def add(self, what: str, count: SupportsInt) -> None:
        """Internal: add to a count."""
        self.counts[what] = self.counts.get(what, 0) + int(count)

    def copy(self) -> "Report":
        """Internal: a report that shares nothing with this one."""
        # The method lists every sample, over which deepcopy is ten times slower.
        return pickle.loads(pickle.dumps(self))

    def __str__(self) -> str:
        counts = ", ".join(f"{what.replace('_', ' ')}: {n:,}" for what, n in self.counts.items())
        return "\n".join(filter(None, [counts, *self.notes]))
