"""What a user asks of a fit, checked, and the design that follows from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.model.covariates import Covariates, parse_covariates
from interplex.analytics.ensembles.model.design import Cost, Design
from interplex.analytics.ensembles.model.families import (
    AddedRates,
    Binary,
    EnhancedWeights,
    Multilinks,
    MultipliedMeans,
    Reciprocal,
    Sparse,
)
from interplex.analytics.ensembles.model.formulas import CostFormula
from interplex.analytics.ensembles.model.roles import Roles
from interplex.core.errors import InputError, check_choice, check_count, check_number, some
from interplex.core.layer import Layer
from interplex.core.spaces import Space, node_column, space_of, target_offset
from interplex.core.text import TEXT

Model = Literal["degree", "sparse", "blocks", "binned", "exponential", "power", "cost"]
CostFunction = Callable[[np.ndarray], np.ndarray]
SpaceOption = str | Sequence[str] | pd.DataFrame | np.ndarray
Box = float | Sequence[float]
COST_MODELS = ("exponential", "power", "cost")
SPATIAL_MODELS = ("binned", *COST_MODELS)
MODELS = ("degree", "sparse", "blocks", *SPATIAL_MODELS)
DEFAULT_BINS = 20
MOST_BINS = 1000
MOST_BLOCKS = 1000
# The shortest few links are left out of the bins' range, or one freak would stretch it.
_SHORTEST_IGNORED = 0.005
_FLOOR_OVER_MEDIAN = 0.01
#: Stands for `blocks` in a stored fit that keeps the labels with its parameters.
GIVEN_LABELS = "(given labels)"


@dataclass(frozen=True, eq=False)
class Specification:
    """The options of `fit` that say what the model is."""

    model: str
    bins: Any = None
    min_distance: float | None = None
    cost: CostFunction | str | None = None
    space: Any = None
    box: Any = None
    blocks: Any = None
    weighted: bool | str = False
    skip_unplaced: bool = False
    tol: float = 1e-6
    covariates: Sequence[str] = ()
    #: None where it was left to the default and is not kept, so that a null test may keep it.
    reciprocity: bool | None = False
    #: Give weights the law of the spatial models, even without a space.
    multiplied_means: bool = False

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_number("tol", self.tol, above=0)
        if self.min_distance is not None:
            check_number("min_distance", self.min_distance, above=0)
        if not isinstance(self.weighted, bool | np.bool_):
            check_choice("weighted, if not True or False,", self.weighted, ("integer", "real"))
        if (self.model == "cost") != (callable(self.cost) or isinstance(self.cost, str)):
            raise InputError("The model 'cost' goes with cost=, a function or a formula of d.")
        if self.model == "blocks" and self.blocks is None:
            raise InputError("The model 'blocks' needs blocks=, a node column or a label by id.")
        terms = tuple(formula.text for formula in parse_covariates(self.covariates))
        object.__setattr__(self, "covariates", terms)
        if self.model == "sparse" and (self.blocks is not None or self.weighted or terms):
            raise InputError("The model 'sparse' takes no blocks, weights or covariates.")
        if not isinstance(self.reciprocity, bool | np.bool_ | None):
            raise InputError(f"reciprocity must be True, False or None, not {self.reciprocity!r}.")

    @property
    def spatial(self) -> bool:
        return self.model in SPATIAL_MODELS

    @property
    def default_name(self) -> str:
        with_blocks = self.blocks is not None and self.model != "blocks"
        extras = {"blocks": with_blocks, "covariates": self.covariates, "weighted": self.weighted}
        return "_".join([self.model, *(word for word, given in extras.items() if given)])

    @property
    def node_columns(self) -> list[str]:
        """The columns that the space and the blocks are read from."""
        space = self.space if self.spatial else None
        if isinstance(space, str):
            space = ["chromosome", "position"] if space == "chromosome" else [space]
        of_space = [] if isinstance(space, pd.DataFrame | np.ndarray | None) else list(space)
        named = isinstance(self.blocks, str) and self.blocks != GIVEN_LABELS
        return of_space + [self.blocks] * named

    def as_options(self) -> dict[str, Any]:
        """As JSON values. `given` lists what only the user can supply again."""
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        given = [
            name
            for name, value in options.items()
            if callable(value) or (name == "space" and isinstance(value, pd.DataFrame | np.ndarray))
        ]
        options["blocks"] = self.blocks if isinstance(self.blocks, str | None) else GIVEN_LABELS
        options |= dict.fromkeys(given if self.spatial else ["bins", "space", *given])
        given = given if self.spatial else []
        plain = {name: np.asarray(value).tolist() for name, value in options.items()}
        return plain | {"given": given}

    @property
    def needs_lengths(self) -> bool:
        """Whether a default depends on the links' lengths."""
        return self.model == "binned" or (self.model == "power" and self.min_distance is None)

    def settled(self, lengths: np.ndarray) -> "Specification":
        """With the defaults that depend on the links' lengths filled in."""
        positive = lengths[(lengths > 0) & np.isfinite(lengths)]
        positive = positive if len(positive) else np.ones(1)
        if self.model == "binned":
            return replace(self, bins=_edges(self.bins, positive), min_distance=None)
        floor = None if self.model == "exponential" else self.min_distance
        if floor is None and self.model == "power":
            floor = float(f"{np.median(positive) * _FLOOR_OVER_MEDIAN:.2g}")
        return replace(self, bins=None, min_distance=floor)

    def family(self, layers: int) -> Binary:
        """For a specification whose `weighted` is no longer just True."""
        if layers > 1:
            return Multilinks(layers)
        if self.reciprocity:
            return Reciprocal()
        if not self.weighted:
            return Sparse() if self.model == "sparse" else Binary()
        whole = self.weighted == "integer"
        if self.spatial or self.covariates or self.multiplied_means:
            return MultipliedMeans(whole)
        return EnhancedWeights(whole) if whole else AddedRates(whole)

    def space_of(self, layer: Layer) -> Space | None:
        return space_of(layer, self.space, self.box) if self.spatial else None

    def labels_of(self, layer: Layer) -> pd.Series | None:
        """The block of each row of `layer.nodes`, as text, or NaN."""
        if self.blocks is None:
            return None
        if isinstance(self.blocks, str):
            return node_column(layer, self.blocks).astype(TEXT)
        if not isinstance(self.blocks, Mapping | pd.Series):
            raise InputError("blocks must name a node column, or map each id to its block.")
        return node_column(layer, "id").map(pd.Series(self.blocks).rename(index=str).astype(TEXT))

    def design(
        self,
        roles: Roles,
        space: Space | None,
        labels: pd.Series | None,
        covariates: Covariates | None = None,
    ) -> tuple[Design, list[str]]:
        """The design, with its slopes not yet scaled, and the names of its blocks."""
        design, names = replace(roles.bare_design(), reciprocal=bool(self.reciprocity)), []
        if covariates is not None:
            zeros, ones = np.zeros(len(covariates)), np.ones(len(covariates))
            design = replace(
                design, covariates=covariates, covariate_centres=zeros, covariate_spreads=ones
            )
        if space is not None:
            _refuse(roles.layer, design.nodes[space.unplaced[design.nodes]], "position", _SKIP)
            design = replace(design, space=space.take(design.nodes))
        if self.model == "binned":
            design = replace(design, edges=np.asarray(self.bins, dtype=float))
        if self.model in COST_MODELS:
            function = CostFormula.of(self.cost) if isinstance(self.cost, str) else self.cost
            design = replace(design, cost=Cost(function or self.model, self.min_distance or 0.0))
        if labels is not None:
            codes, found = pd.factorize(labels.iloc[design.nodes], sort=True)
            names = found.tolist()
            _refuse(roles.layer, design.nodes[codes < 0], "block", "")
            design = replace(design, labels=codes, block_pairs=_block_pairs(design, len(names)))
        return design, names


_SKIP = " skip_unplaced=True (--skip-unplaced) leaves their links out."


def pair_lengths(layer: Layer, space: Space, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The distance of each pair of node numbers: NaN where one has no position."""
    target, unplaced = target + target_offset(layer), space.unplaced
    return np.where(unplaced[source] | unplaced[target], np.nan, space.between(source, target))


def _refuse(layer: Layer, rows: np.ndarray, lacking: str, advice: str) -> None:
    if len(rows):
        ids = node_column(layer, "id").iloc[np.unique(rows)]
        raise InputError(
            f"{len(ids):,} linked nodes of layer {layer.name!r} have no {lacking}: {some(ids)}."
            + advice
        )


def _edges(bins: Any, lengths: np.ndarray) -> np.ndarray:
    bins = DEFAULT_BINS if bins is None else bins
    if hasattr(bins, "distribution"):
        if bins.model != "binned":
            raise InputError(f"bins can come from a binned fit, not from a {bins.model!r} one.")
        return bins.distribution.design.edges
    if np.ndim(bins) == 0:
        check_count("bins", bins)
        low, high = np.quantile(lengths, [_SHORTEST_IGNORED, 1])
        count = min(bins, MOST_BINS + 1) if high > 1.001 * low else 1
        bins = np.unique(
            [float(f"{edge:.6g}") for edge in np.geomspace(low, high, count + 1)[1:-1]]
        )
    edges = np.asarray(bins, dtype=float)
    if edges.ndim > 1 or not (np.isfinite(edges).all() and (np.diff(edges, prepend=0) > 0).all()):
        raise InputError(f"bins must be a count, or positive, rising inner edges, not {bins!r}.")
    if len(edges) >= MOST_BINS:
        raise InputError(f"A fit takes at most {MOST_BINS:,} bins.")
    return edges


def _block_pairs(design: Design, count: int) -> np.ndarray:
    if count > MOST_BLOCKS:
        raise InputError(f"A fit takes at most {MOST_BLOCKS:,} blocks, not {count:,}.")
    count = max(count, 1)
    if design.split is not None:
        return np.arange(count**2, dtype=np.uint32).reshape(count, count)
    a, b = np.indices((count, count), np.uint32)
    return np.maximum(a, b) * (np.maximum(a, b) + 1) // 2 + np.minimum(a, b)
