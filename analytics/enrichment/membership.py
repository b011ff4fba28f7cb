"""Which community each node is in, from any of the forms that users hold."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, not_found, some
from interplex.core.nodes import DEFAULT_KIND, NodeSet
from interplex.core.results import Record, Result
from interplex.core.text import TEXT

#: The result of `communities`, or a label for each node id.
Communities: TypeAlias = Result | pd.Series | Mapping[str, Hashable]


@dataclass(frozen=True, eq=False)
class Membership:
    """The nodes that were sorted into communities, with those that joined none."""

    kinds: dict[str, NodeSet]
    #: For each kind, each node's position in `labels`, or -1.
    codes: dict[str, np.ndarray]
    labels: pd.Index
    #: The result that found the communities.
    origin: Record | None = None

    @classmethod
    def of(cls, groups: Communities) -> "Membership":
        if isinstance(groups, Result):
            return cls._of_result(groups)
        if not isinstance(groups, pd.Series | Mapping):
            raise InputError(
                "groups must be the result of communities, or a label for each node id, "
                f"not {type(groups).__name__}."
            )
        given = pd.Series(groups)
        if given.dtype == object and given.map(pd.api.types.is_list_like).all():
            members = given.explode().dropna()
            given = pd.Series(members.index, members.to_numpy())
        ids = given.index.astype(TEXT)
        if ids.has_duplicates:
            raise InputError(f"groups labels some nodes twice: {some(ids[ids.duplicated()])}.")
        codes, labels = pd.factorize(given.convert_dtypes(), sort=True)
        nodes = NodeSet(DEFAULT_KIND, pd.DataFrame({"id": ids}))
        return cls({nodes.kind: nodes}, {nodes.kind: codes}, pd.Index(labels.tolist()))

    @classmethod
    def _of_result(cls, result: Result) -> "Membership":
        record = result.record()
        parts = [part for part in record.node_values if "community" in part.columns]
        if not parts:
            raise InputError(f"The result {record.name!r} holds no communities.")
        if len({part.layer for part in parts}) > 1:
            raise InputError(
                f"The result {record.name!r} has other communities in each layer. Find them in "
                "one layer, or in all layers together."
            )
        # A node without links has a number of its own, after those of the communities.
        numbers = [np.asarray(part.columns["community"], float) for part in parts]
        count = record.summary.get("community_count", int(np.nanmax(np.hstack(numbers))) + 1)
        codes = [np.where(own < count, own, -1).astype(np.int64) for own in numbers]
        kinds = {part.nodes.kind: part.nodes for part in parts}
        by_kind = dict(zip(kinds, codes, strict=True))
        return cls(kinds, by_kind, pd.Index(np.arange(count)), record)

    def column(self, name: str) -> dict[str, pd.Series]:
        """A column of the nodes, for each kind that has it."""
        tables = {kind: nodes.frame() for kind, nodes in self.kinds.items()}
        if not (found := {kind: table[name] for kind, table in tables.items() if name in table}):
            known = dict.fromkeys(column for table in tables.values() for column in table)
            raise not_found("column of the nodes", name, known)
        return found

    def resting_on_origin(self, record: Record) -> Record:
        """Tie a record to the communities, so that it goes when they are replaced."""
        if self.origin is None:
            return record
        return replace(record, inputs=self.origin.inputs, fit=self.origin)
