"""Rows that repeat a link, and rows of weight 0."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from interplex.core.errors import InputError
from interplex.core.ingest.draft import RULES, Outline
from interplex.core.ingest.link_tables import LinkRows
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys
from interplex.core.report import Report
from interplex.core.text import TEXT

_REDUCERS: dict[str, np.ufunc] = {"sum": np.add, "mean": np.add, "min": np.minimum}
_REDUCERS["max"] = np.maximum


@dataclass
class Merger:
    """Leaves one link for each pair, and keeps the account."""

    links: LinkRows
    #: The rows whose ends were swapped to agree with their layer.
    turned: np.ndarray
    rule: str | None
    keep_zeros: bool
    report: Report
    _repeats: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    #: Whether rows were merged without a rule that expects repeats.
    _unruled: bool = False
    #: Whether rows without weights were merged, so that another column may be meant for them.
    _unweighted: bool = False

    def merge(
        self, outline: Outline, layer: Layer, rows: np.ndarray, dropped: np.ndarray
    ) -> tuple[Layer, np.ndarray]:
        """Give the layer without repeats or `dropped` links, and the row of each of its links."""
        rule, keep_zeros = self.rule or outline.duplicates, self.keep_zeros or outline.keep_zeros
        keys = layer.pair_keys(layer.source, layer.target)
        # Keys of their own keep the dropped links out of the way, and save copying the rest.
        keys[dropped] = len(layer.sources) * len(layer.targets) + np.arange(dropped.sum())
        keys, order = sort_keys(keys)
        again = keys[1:] == keys[:-1]
        if not again.any():
            dropped = dropped if keep_zeros else self._with_zeros(layer.weight, dropped)
            return (layer.keep(~dropped), rows[~dropped]) if dropped.any() else (layer, rows)
        follows = np.concatenate([[False], again])
        involved = follows | np.concatenate([again, [False]])
        members, follows = order[involved], follows[involved]
        starts = np.flatnonzero(~follows)
        sizes = np.diff(starts, append=len(members))
        chosen = members[starts + sizes - 1 if rule == "last" else starts]
        heads = np.repeat(chosen, sizes)
        copies, heads = members[members != heads], heads[members != heads]

        weight = layer.weight
        self._unweighted |= bool((weight == 1).all())
        if rule is None:
            self._unruled = True
            self._refuse_conflicts(layer, rows, copies, heads)
        elif rule in _REDUCERS:
            merged = _REDUCERS[rule].reduceat(weight[members], starts)
            weight = weight.copy()
            weight[chosen] = merged / sizes if rule == "mean" else merged
        if not keep_zeros:
            # Only now, so that 5 one way and 0 the other is a conflict, as it is in a matrix.
            of_pair = weight.copy()
            of_pair[copies] = weight[heads]
            dropped = self._with_zeros(of_pair, dropped)
            copies, heads = copies[~dropped[copies]], heads[~dropped[copies]]
        reverse = layer.source[copies] != layer.source[heads]
        reverse |= self.turned[rows[copies]] != self.turned[rows[heads]]
        self.report.add("reverse_copies", reverse.sum())
        self.report.add("duplicates", len(copies) - reverse.sum())
        self._repeats.append((rows[copies], rows[heads]))
        kept = ~dropped
        kept[copies] = False
        return replace(layer, weight=weight).keep(kept), rows[kept]

    def _with_zeros(self, weight: np.ndarray, dropped: np.ndarray) -> np.ndarray:
        zero = (weight == 0) & ~dropped
        if zero.any():
            self.report.add("zero_weights", zero.sum())
        return dropped | zero

    def _refuse_conflicts(
        self, layer: Layer, rows: np.ndarray, copies: np.ndarray, heads: np.ndarray
    ) -> None:
        differ = np.flatnonzero(layer.weight[copies] != layer.weight[heads])
        if len(differ):
            at = differ[copies[differ].argmin()]
            head, copy = heads[at], copies[at]
            reverse = layer.source[head] != layer.source[copy]
            raise InputError(
                f"{self.links.where(rows[head], rows[copy])}: the link from "
                f"{layer.sources.mention(layer.source[head])} to "
                f"{layer.targets.mention(layer.target[head])} in layer {layer.name!r} has the "
                f"weights {layer.weight[head]} and {layer.weight[copy]}."
                + " If it has a direction, pass directed=True (--directed)." * bool(reverse)
                + f" To merge such rows, pass duplicates= (--duplicates): {', '.join(RULES)}."
            )

    def settle_attributes(self) -> None:
        """Fill the gaps of each kept row from its copies, and note the columns that disagree."""
        attributes = self.links.attributes
        if not self._repeats or not attributes.shape[1]:
            return
        copies, heads = (np.concatenate(side) for side in zip(*self._repeats, strict=True))
        disputed: Counter[str] = Counter()
        for name in attributes:
            column = attributes[name]
            filled = column.notna().to_numpy()
            useful = filled[copies]
            gaps = useful & ~filled[heads]
            if gaps.any():
                origin = np.arange(len(column))
                origin[heads[gaps][::-1]] = copies[gaps][::-1]
                column = attributes[name] = column.take(origin).reset_index(drop=True)
            column = column.astype(TEXT) if column.dtype == object else column
            differ = column.array.take(copies[useful]) != column.array.take(heads[useful])
            disputed[name] = len(np.unique(heads[useful][np.asarray(differ, bool)]))
        if told := ", ".join(f"{name!r} ({n:,} links)" for name, n in disputed.items() if n):
            which = "last" if self.rule == "last" else "first"
            note = f"Merged rows differ in {told}. Each link has the values of its {which} row."
            # A format's own rule knows where its weights are.
            asked = self._unruled or self.rule is not None
            numbers = [name for name in +disputed if attributes[name].dtype.kind in "iuf"]
            hint = self._weight_hint(numbers) if asked and self._unweighted and numbers else ""
            tell = self.report.doubt if self._unruled or hint else self.report.notes.append
            tell(note + hint)

    def _weight_hint(self, columns: list[str]) -> str:
        quoted, bare = (repr(columns[0]), columns[0]) if len(columns) == 1 else ("NAME", "NAME")
        counts = ", so a link's weight is its number of rows" * (self.rule == "sum")
        return (
            f" The rows have no weights{counts}. To merge a column as the weight, read them with "
            f"columns={{'weight': {quoted}}} (--column weight={bare})."
        )
