"""The nodes of one kind."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from interplex.core.errors import NotFoundError, not_found, some
from interplex.core.hashing import absorb, hash_text
from interplex.core.readonly import ProtectedTable, read_only
from interplex.core.text import TEXT

DEFAULT_KIND = "node"
GEOGRAPHIC_AXES = ("lat", "lon")
CARTESIAN_AXES = ("x", "y", "z")
#: The columns that name a node, best first, in lower case and without underscores.
NAME_COLUMNS = ("name", "label", "nodelabel", "stopname")
#: The key in `DataFrame.attrs` which says that the nodes' `x` and `y` are not degrees.
PLANAR = "interplex_plane"
# igraph and yEd number their nodes n0, n1, ...
_SERIAL_NUMBER = r"[-n]?\d+"
_MOST_OFFERED = 5000


@dataclass(frozen=True, eq=False, repr=False)
class NodeSet:
    """All the nodes of one kind. A node's *number* is its row in `table`.

    `table` has a default index, a column `id` of distinct strings, then `lat` and `lon` or some of
    `x`, `y` and `z` as floats (NaN where a node has no position), then the user's columns.
    """

    kind: str
    table: ProtectedTable = ProtectedTable()  # noqa: RUF009
    #: Whether `x` and `y` are known not to be degrees, whatever their values.
    planar: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<NodeSet {self.kind!r}: {len(self):,} nodes>"

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.table["id"])

    @cached_property
    def name_column(self) -> str | None:
        """The column that `labels` come from, or None where they are the ids."""
        found = {str(column).casefold().replace("_", ""): column for column in self.table}
        column = next((found[name] for name in NAME_COLUMNS if name in found), None)
        numbered = column is not None and self.ids.str.fullmatch(_SERIAL_NUMBER).all()
        return column if numbered else None

    @cached_property
    def labels(self) -> pd.Index:
        """What to show for each node: its name where the ids are only numbers, and else its id.

        Two nodes may have one label, so labels are for showing and never for looking up.
        """
        if self.name_column is None:
            return self.ids
        names = self.table[self.name_column].astype(TEXT)
        return pd.Index(names.where(names.fillna("") != "", self.ids), name="label")

    def mention(self, numbers: ArrayLike, most: int = 5) -> str:
        """The first few of some nodes for a message, such as "'12' (Oxford Circus), '15'"."""
        chosen = np.atleast_1d(numbers)
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        pairs = ((self.ids[at], self.labels[at]) for at in islice(chosen, most))
        words = [f"{id!r}" if id == label else f"{id!r} ({label})" for id, label in pairs]
        return ", ".join(words) + ", ..." * (len(chosen) > most)

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """The columns that hold positions: none, if the nodes have no positions."""
        columns = self.table.columns
        if all(axis in columns for axis in GEOGRAPHIC_AXES):
            return GEOGRAPHIC_AXES
        return tuple(axis for axis in CARTESIAN_AXES if axis in columns)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """One row for each node, one column for each of `axes`."""
        return read_only(self.table[list(self.axes)].to_numpy(dtype=float))

    @cached_property
    def id_hashes(self) -> np.ndarray:
        return read_only(hash_text(self.ids))

    @cached_property
    def by_hash(self) -> np.ndarray:
        """The nodes' numbers in an order that no file or database can change."""
        return read_only(np.argsort(self.id_hashes))

    @cached_property
    def hash_ranks(self) -> np.ndarray:
        """Each node's place in that order."""
        return read_only(np.argsort(self.by_hash))

    @cached_property
    def fingerprint(self) -> int:
        """A hash of the ids and positions, whatever their order."""
        hashes = self.id_hashes
        for column in self.coordinates.T:
            hashes = np.where(np.isnan(column), hashes, absorb(hashes, column))
        return int(hashes.sum())

    def numbers(self, ids: ArrayLike) -> np.ndarray:
        """Look up the number of each id."""
        wanted = pd.Index(ids if pd.api.types.is_list_like(ids) else [ids]).astype(TEXT)
        found = self.ids.get_indexer(wanted)
        if (found < 0).any():
            raise self.unknown(wanted[found < 0].unique())
        return found

    def unknown(self, ids: pd.Index) -> NotFoundError:
        """The error for ids that no node has, which offers the nodes that may be meant."""
        word, start = str(ids[0]), f"No node of kind {self.kind!r} has the id {some(ids)}."
        if self.name_column is not None:
            named = np.flatnonzero(self.labels.str.contains(word, case=False, regex=False))
            if len(named):
                shortest = named[np.argsort(self.labels[named].str.len(), kind="stable")]
                return NotFoundError(f"{start} Did you mean {self.mention(shortest, 3)}?")
        holders = self.ids[self.ids.str.contains(word, case=False, regex=False)]
        offered = holders.append(self.ids)[:_MOST_OFFERED].unique().tolist()
        return NotFoundError(start + str(not_found("id", word, offered)).partition(f"{word!r}.")[2])

    def frame(self) -> pd.DataFrame:
        """The nodes as users see them: `id`, `kind`, then the other columns."""
        frame = self.table.copy()
        frame.insert(1, "kind", self.kind)
        return frame


def node_frame(node_sets: Collection[NodeSet]) -> pd.DataFrame:
    """The nodes of several kinds as one table, which remembers that they lie on a plane."""
    if not node_sets:
        return pd.DataFrame(columns=["id", "kind"])
    frame = pd.concat([nodes.frame() for nodes in node_sets], ignore_index=True)
    planar = {nodes.planar for nodes in node_sets if nodes.axes == ("x", "y")}
    frame.attrs = {PLANAR: True} if planar == {True} else {}
    return frame
