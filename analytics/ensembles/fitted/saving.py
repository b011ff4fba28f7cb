"""A fit as plain data, and back. Nodes are known by their ids' hashes, so their order is free."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.fitted.description import DECAY_COLUMNS, findings, named_decay
from interplex.analytics.ensembles.fitted.ensemble import Ensemble
from interplex.analytics.ensembles.model.covariates import Covariates
from interplex.analytics.ensembles.model.links import as_dyads
from interplex.analytics.ensembles.model.roles import Roles
from interplex.analytics.ensembles.model.specification import GIVEN_LABELS, Specification
from interplex.analytics.ensembles.sampling.distribution import Distribution
from interplex.core.errors import InputError, StaleError, some
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.nodes import NodeSet
from interplex.core.results import Columns, Record
from interplex.core.spaces import target_offset
from interplex.core.text import TEXT

Restored = TypeVar("Restored", bound=Ensemble)


def bare_record(fit: Ensemble) -> Record:
    """All that `restored` needs, except the layers."""
    distribution, design, layer = fit.distribution, fit.distribution.design, fit.layer
    hashes = distribution.roles.collect(layer.sources.id_hashes, layer.targets.id_hashes)
    options = {
        "specification": fit.specification.as_options(),
        "together": [one.name for one in fit.together],
        "block_names": fit.block_names,
        "sources": len(distribution.roles.sources),
    }
    cost = (0, 1) if design.cost is None else (design.cost.centre, design.cost.spread)
    # The keys are those of stored fits, and so stay as they are.
    state = {
        "ends": hashes.view(np.int64),
        "z": distribution.multipliers.ravel(),
        "scales": np.r_[
            cost, distribution.weight_unit, design.covariate_centres, design.covariate_spreads
        ],
        "labels": np.empty(0, np.int64) if design.labels is None else design.labels,
        "probe": _probe(distribution, hashes),
    }
    if design.covariates is not None and design.table is not None:
        source, target = design.table.ends()
        columns = design.covariates.pair_columns
        options["pair_columns"] = list(columns)
        state["pair_sources"] = layer.sources.id_hashes[source].view(np.int64)
        state["pair_targets"] = layer.targets.id_hashes[target].view(np.int64)
        state["pair_values"] = np.array(list(columns.values()), float).ravel()
    return Record(
        "fit",
        fit.name,
        (),
        layer.name,
        summary=fit.summary,
        options=options,
        state=fit.stored_state or state,
        node_columns=fit.node_columns,
    )


def restored(kind: type[Restored], record: Record, given: dict[str, Any]) -> Restored:
    options, state = record.options, record.state
    inputs = {one.name: one for one in record.inputs}
    layer, together = inputs[str(record.layer)], [inputs[name] for name in options["together"]]
    specification = _specification(record, given)

    hashes, first_target = state["ends"].view(np.uint64), options["sources"]
    sources = targets = _numbers(record, layer.sources, hashes[:first_target])
    paired = as_dyads(layer) if specification.reciprocity else layer
    if paired.ordered:
        targets = _numbers(record, layer.targets, hashes[first_target:])
    roles = Roles(paired, sources, targets)

    names = options["block_names"]
    if specification.blocks == GIVEN_LABELS:
        by_row = np.full(target_offset(layer) + len(layer.targets), None)
        by_row[roles.bare_design().nodes] = np.asarray(names, object)[state["labels"]]
        labels = pd.Series(by_row, dtype=TEXT)
    else:
        labels = specification.labels_of(layer)
    covariates, pairs = None, _pair_table(record, layer, state)
    if specification.covariates or pairs is not None:
        others = Network((), [one for one in record.inputs if one not in together])
        covariates = Covariates.read(layer, specification.covariates, pairs, others)
    space = specification.space_of(layer)
    design, found_names = specification.design(roles, space, labels, covariates)
    (centre, spread, unit), (centres, spreads) = (
        state["scales"][:3],
        state["scales"][3:].reshape(2, -1),
    )
    design = replace(design, covariate_centres=centres, covariate_spreads=spreads)
    if design.cost is not None:
        design = replace(design, cost=replace(design.cost, centre=centre, spread=spread))

    family = specification.family(len(together))
    multipliers = state["z"].reshape(family.channels, -1).copy()
    distribution = Distribution(roles, design, family, multipliers, float(unit))
    same = found_names == names and multipliers.shape[1] == design.size
    if not (same and np.allclose(_probe(distribution, hashes), state["probe"], 1e-9, 0)):
        raise StaleError(
            f"The distances, costs, blocks or covariates of layer {layer.name!r} are not those "
            f"that fit {record.name!r} was made with. Fit it again."
        )
    summary = dict(record.summary)
    fit = kind(layer, together, distribution, specification, record.name, summary, names, state)
    if "notes" in state:
        _upgrade(fit, state["notes"].reshape(family.channels, -1)[0, -1])
    return fit


def _upgrade(fit: Ensemble, cost_error: float) -> None:
    """Give a fit that release 0.1.0 stored the estimates that a new one has."""
    summary, cost = fit.summary, fit.distribution.design.cost
    if "sweeps" in summary:
        summary["iterations"] = summary.pop("sweeps")
    for key in [key for key in summary if key.startswith((*DECAY_COLUMNS, "tail_"))]:
        del summary[key]
    if cost is not None and len(fit.together) == 1:
        summary |= named_decay(cost, fit.distribution.multipliers[0, -1], cost_error, "_ml")
    summary |= findings(fit)


def _specification(record: Record, given: dict[str, Any]) -> Specification:
    asked = dict(record.options["specification"])
    needed = asked.pop("given")
    if set(needed) != set(given):
        wanted = " and ".join(f"{name}=" for name in needed) or "nothing more"
        raise InputError(
            f"To restore fit {record.name!r}, pass {wanted}; got {some(given) or 'none'}."
        )
    return Specification(**asked | given)


def _numbers(record: Record, nodes: NodeSet, hashes: np.ndarray) -> np.ndarray:
    numbers = pd.Index(nodes.id_hashes).get_indexer(hashes.view(np.uint64))
    if (numbers < 0).any():
        raise StaleError(
            f"Layer {record.layer!r} has lost nodes since fit {record.name!r} was made."
        )
    return numbers


def _pair_table(record: Record, layer: Layer, state: Columns) -> pd.DataFrame | None:
    if "pair_sources" not in state:
        return None
    source = _numbers(record, layer.sources, state["pair_sources"])
    target = _numbers(record, layer.targets, state["pair_targets"])
    columns = zip(
        record.options["pair_columns"], state["pair_values"].reshape(-1, len(source)), strict=True
    )
    return layer.pair_frame(source, target).join(pd.DataFrame(dict(columns)))


def _probe(distribution: Distribution, hashes: np.ndarray) -> np.ndarray:
    """Sums over a chain of pairs through every role, which show if its features change."""
    design = distribution.design
    if design.space is None and design.labels is None and not design.covariates:
        return np.zeros(3)
    first = second = np.argsort(hashes)
    if design.split is not None:
        sides = first[first < design.split], first[first >= design.split]
        first, second = (np.resize(side, max(map(len, sides))) for side in sides)
    second = np.roll(second, 1)
    pairs, weights = design.pairs(first, second), 1 + np.arange(len(first)) % 7
    distance = 0 if design.space is None else design.space.between(first, second)
    features = (
        np.nan_to_num(distance, posinf=-1),
        np.abs(pairs.cost),
        pairs.block - design.blocks.start,
        *np.abs(pairs.covariates.T),
    )
    return np.array([(weights * feature).sum() for feature in features])
