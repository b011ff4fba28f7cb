"""What an inference is about: its variables, the pairs to look at, and the groups of samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interplex.analytics.information.estimators.protocol import Tile
from interplex.analytics.information.samples import variables
from interplex.analytics.information.samples.account import described, stage_note
from interplex.analytics.information.samples.covariates import Confounders
from interplex.analytics.information.samples.matching import as_labels
from interplex.analytics.information.samples.preparation import (
    SampleRows,
    adjusted,
    matched,
    with_slack,
)
from interplex.analytics.information.samples.tables import (
    FEWEST_SAMPLES,
    Values,
    dense,
    tables_by_kind,
)
from interplex.analytics.kernels.parallel import spans
from interplex.core.errors import InputError, check_count, not_found, some
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.nodes import NodeSet
from interplex.core.report import Report
from interplex.core.text import TEXT


@dataclass(frozen=True, eq=False)
class Study:
    """Kinds, variables and independent samples are sorted by id, so no given order matters.

    Variables are numbered through all the kinds in turn. In a `directed` study those are their
    pasts, and the same numbers plus the count of variables are their presents.
    """

    kinds: dict[str, NodeSet]
    #: For each kind, one row for each variable.
    values: list[Values]
    rows: SampleRows
    #: Whether the samples are a time series.
    serial: bool
    covariates: Confounders
    #: The two kinds that each layer joins.
    layers: dict[str, tuple[str, str]]
    #: Whether each variable may lead a pair. All may, unless regulators are listed.
    leads: np.ndarray
    #: The two ends of each pair that may be linked, or None for all.
    listed: np.ndarray | None
    directed: bool
    report: Report

    @classmethod
    def of(
        cls,
        tables: Any,
        split: Any = None,
        between: Any = None,
        regulators: Any = None,
        nodes: Any = None,
        *,
        serial: bool | None = None,
        window: int | None = None,
        adjust: Any = None,
        pairs: Any = None,
        directed: bool = False,
        adjustable: bool = True,
    ) -> "Study":
        report, given = Report(), tables_by_kind(tables)
        variables.check_variable_count(given)
        labels = None if split is None else variables.split_labels(given, split, report)
        given, rows, serial = matched(given, serial, window is not None, report)
        given, rows, covariates = adjusted(given, rows, serial, adjust, adjustable, report)
        if labels is not None:
            given = variables.divided(next(iter(given.values())), labels)
        kinds = variables.node_sets(given, nodes, report)
        ids = _all_ids(kinds)
        report.add("variables", len(ids))
        if serial:
            report.notes.append("The samples are a time series, and the test allows for that.")
        return cls(
            kinds,
            [table.values for table in given.values()],
            rows,
            serial,
            with_slack(covariates, given),
            variables.layers_between(list(given), between, directed),
            variables.leading(ids, regulators, report),
            None if pairs is None else variables.listed_pairs(kinds, pairs, report),
            directed,
            report,
        )

    @cached_property
    def samples(self) -> pd.Index:
        return self.rows.ids

    @cached_property
    def ids(self) -> pd.Index:
        return _all_ids(self.kinds)

    def numbers(self, kind: str) -> np.ndarray:
        """The numbers of a kind's variables."""
        before = list(self.kinds.values())[: list(self.kinds).index(kind)]
        return sum(map(len, before)) + np.arange(len(self.kinds[kind]))

    def dense(self, variables: np.ndarray | None = None) -> np.ndarray:
        """The values of the variables with these numbers, by default all."""
        wanted = np.arange(len(self.ids)) if variables is None else variables
        found = np.empty((len(wanted), len(self.samples)))
        for kind, values in zip(self.kinds, self.values, strict=True):
            own = wanted - self.numbers(kind)[0]
            inside = (own >= 0) & (own < values.shape[0])
            found[inside] = dense(values[own[inside]])
        return found

    def tiles(
        self, usable: np.ndarray, side: int, order: np.ndarray | None = None
    ) -> dict[str, list[Tile]]:
        """Cover each layer's pairs of `usable` variables once, taking the variables in `order`."""
        offset = len(self.ids) * self.directed
        order = np.arange(len(usable)) if order is None else order
        order = order[usable[order]]
        if self.listed is not None:
            order = order[np.isin(order % len(self.ids), self.listed)]

        def pieces(kind: str, shift: int) -> list[tuple[bool, np.ndarray]]:
            own = order[np.isin(order, self.numbers(kind) + shift)]
            leads = np.zeros(len(own), bool) if shift else self.leads[own]
            return [
                (leading, part[start:stop])
                for leading, part in ((True, own[leads]), (False, own[~leads]))
                for start, stop in spans(len(part), side)
            ]

        found = {}
        for name, (first, second) in self.layers.items():
            symmetric, of_columns = first == second and not offset, pieces(second, offset)
            tiles = [
                Tile(rows, columns, symmetric and i == j, offset)
                for i, (row_leads, rows) in enumerate(pieces(first, 0))
                for j, (column_leads, columns) in enumerate(of_columns)
                if (row_leads or column_leads) and (j >= i or not symmetric)
            ]
            found[name] = tiles if self.listed is None else self._only_listed(tiles)
        return found

    def layer(
        self,
        name: str,
        links: np.ndarray,
        weight: np.ndarray,
        attributes: dict[str, np.ndarray],
        context: str | None = None,
    ) -> Layer:
        """Make a layer from links between variables, with a regulator or the earlier one first."""
        first, second = self.layers[name]
        source, target = links["source"].astype(np.int64), links["target"].astype(np.int64)
        if self.directed:
            target = target - len(self.ids)
        else:
            within = self.leads[target] > self.leads[source]
            turn = within if first == second else np.isin(source, self.numbers(second))
            source, target = np.where(turn, target, source), np.where(turn, source, target)
        return Layer(
            name if context is None else f"{name}_{context}",
            self.kinds[first],
            self.kinds[second],
            source - self.numbers(first)[0],
            target - self.numbers(second)[0],
            weight,
            directed=self.directed,
            attributes=pd.DataFrame(attributes, copy=False),
            family=None if context is None else name,
            context=context,
        )

    def network(self, layers: Iterable[Layer]) -> Network:
        return Network(self.kinds.values(), list(layers), self.report)

    def groups(self, by: Any, wanted: Any = None) -> dict[str, np.ndarray]:
        """The samples that have each label, or each of those `wanted`."""
        labels = as_labels(self.rows.look_up(by, "by"), "by")
        if unlabelled := labels.isna().sum():
            self.report.add("unlabelled_samples", unlabelled)
        groups = {str(label): rows for label, rows in labels.groupby(labels).indices.items()}
        names = sorted(groups)
        if wanted is not None:
            names = list(map(str, wanted if pd.api.types.is_list_like(wanted) else [wanted]))
            if unknown := [name for name in names if name not in groups]:
                raise not_found("group", unknown[0], groups)
        groups = {name: groups[name] for name in names}
        if small := [label for label, rows in groups.items() if len(rows) < FEWEST_SAMPLES]:
            raise InputError(
                f"Groups have fewer than {FEWEST_SAMPLES} samples: {some(small)}. "
                "Name the others in groups."
            )
        variables.check_layer_count(len(groups) * len(self.layers))
        sizes = ", ".join(f"{len(rows):,} in {label}" for label, rows in groups.items())
        self.report.notes.append(f"Samples: {sizes}.")
        ids = self.samples.astype(TEXT)
        self.report.method["groups"] = {label: ids[rows].tolist() for label, rows in groups.items()}
        return groups

    def contexts(self, by: Any, groups: Any, window: Any, step: Any) -> dict[Any, np.ndarray]:
        """The samples of each context. Windows are named by their last sample."""
        count = len(self.samples)
        if groups is not None and by is None:
            raise InputError("groups needs by.")
        if window is None:
            if step is not None:
                raise InputError("step needs window.")
            return {None: np.arange(count)} if by is None else self.groups(by, groups)
        if by is not None:
            raise InputError("Give by or window, not both.")
        check_count("window", window, least=FEWEST_SAMPLES)
        check_count("step", step := window if step is None else step)
        if window > count:
            raise InputError(f"window must be at most the {count:,} samples, not {window:,}.")
        stops = range(window, count + 1, step)
        variables.check_layer_count(len(stops) * len(self.layers))
        names = self.samples.astype(TEXT)
        if names.has_duplicates:
            raise InputError(f"Sample ids repeat: {some(names[names.duplicated()])}.")
        if pd.api.types.is_integer_dtype(self.samples) or names.str.isdigit().all():
            # So that contexts sort as text.
            names = names.str.zfill(names.str.len().max())
        if stops[-1] < count:
            self.report.add("samples_after_last_window", count - stops[-1])
        return {names[stop - 1]: np.arange(stop - window, stop) for stop in stops}

    def report_unusable(self, constant: np.ndarray, scarce: np.ndarray) -> None:
        for count, words, flags in [
            ("constant_variables", "Constant, or all in one bin,", constant),
            ("variables_with_too_few_samples", "Too few values", scarce),
        ]:
            for kind, nodes in self.kinds.items():
                if len(ids := nodes.ids[flags[self.numbers(kind)]]):
                    self.report.add(count, len(ids))
                    self.report.notes.append(f"{words} in {kind}, so never linked: {some(ids)}.")

    def report_seed(self, seed: int) -> None:
        self.report.notes.append(f"The seed is {seed}.")
        self.report.method["seed"] = seed

    def report_stages(self, name: str, stages: Counter[str]) -> None:
        """Count what passed each stage of a layer, from all its `pairs` to those `kept`."""
        passed, note = stage_note(name, stages)
        for stage, count in passed.items():
            self.report.add(stage, count)
        self.report.notes.append(note)
        self.report.method.setdefault("stages", {})[name] = passed

    def record(self, call: str, options: Mapping[str, Any]) -> None:
        """Write down how the network was made."""
        self.report.method = {
            **described(call, options),
            "variables": {kind: len(nodes) for kind, nodes in self.kinds.items()},
            "time_series": self.serial,
            "adjusted_for": list(self.covariates.table),
            "samples": self.samples.astype(TEXT).tolist(),
            **self.report.method,
        }

    def _only_listed(self, tiles: list[Tile]) -> list[Tile]:
        assert self.listed is not None
        ends = self.listed if self.directed else np.hstack([self.listed, self.listed[::-1]])
        ends = ends[:, ends[0] != ends[1]] + [[0], [len(self.ids) * self.directed]]
        # A piece of the variables is known by its first.
        piece, place = np.full((2, 2 * len(self.ids)), -1)
        for part in {
            part[0]: part for tile in tiles for part in (tile.rows, tile.columns)
        }.values():
            piece[part], place[part] = part[0], np.arange(len(part))
        in_tile: dict[Any, Any] = defaultdict(list)
        in_tile |= pd.DataFrame(piece[ends].T).groupby([0, 1]).indices
        kept = []
        for tile in tiles:
            i, j = place[ends[:, in_tile[tile.rows[0], tile.columns[0]]]]
            cells = np.unique((i * len(tile.columns) + j)[(i < j) | (not tile.triangle)])
            if len(cells):
                kept.append(tile._replace(listed=cells))
        return kept


def _all_ids(kinds: Mapping[str, NodeSet]) -> pd.Index:
    first, *others = (nodes.ids for nodes in kinds.values())
    return first.append(others)
