"""The rules that choose links within one pair of layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from interplex.core.errors import InputError, check_count, check_number, not_found

NOISE = "noise"
DEFAULT_FDR, DEFAULT_PER_NODE = 0.05, 10
#: The rules that are options of a call, each with one value or one for each layer.
RULE_NAMES = ("fdr", "bonferroni", "threshold", "top", "density", "per_node", "sign")

Value = TypeVar("Value")
#: One value for all layers, or one for each, by its name or its two kinds.
ByLayer: TypeAlias = Value | Mapping[str, Value] | Mapping[tuple[str, str], Value] | None


@dataclass(frozen=True)
class Rules:
    """A link must pass every rule that is set."""

    fdr: float | None = None
    bonferroni: float | None = None
    threshold: Any = None
    top: int | None = None
    density: float | None = None
    per_node: int | None = None
    tree: bool = False
    sign: int | None = None

    def __post_init__(self) -> None:
        for name in ("fdr", "bonferroni", "density"):
            if (share := getattr(self, name)) is not None:
                check_number(name, share, above=0, most=1)
        if isinstance(self.threshold, str) and self.threshold != NOISE:
            raise InputError(f"threshold must be 0 or more, or {NOISE!r}, not {self.threshold!r}.")
        if self.threshold not in (None, NOISE):
            check_number("threshold", self.threshold, least=0)
        if self.sign not in (None, 1, -1):
            raise InputError(f"sign must be 1 or -1, not {self.sign!r}.")
        for name in ("top", "per_node"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.fdr and self.bonferroni:
            raise InputError("Give fdr or bonferroni, not both.")
        if self.tree and (self.top or self.density or self.per_node):
            raise InputError("A tree sets its own size, so it takes no top, density or per_node.")

    @property
    def level(self) -> float | None:
        return self.fdr or self.bonferroni

    @property
    def ranks(self) -> bool:
        """Whether a link's fate depends on the weights of other pairs."""
        return bool(self.top or self.per_node or self.tree)

    def described(self) -> dict[str, Any]:
        """The rules that are set, as JSON values."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {
            name: np.asarray(value).item() for name, value in given.items() if value is not False
        }

    def for_pairs(self, pairs: int) -> "Rules":
        """Turn a density into a number of links."""
        if self.density is None:
            return self
        top = max(1, round(self.density * pairs))
        return replace(self, density=None, top=min(top, self.top or top))


def rules_by_layer(layers: Mapping[str, Sequence[str]], **given: Any) -> dict[str, Rules]:
    """Each option is one value, or a mapping from a layer's name or its two kinds to a value."""
    chosen: dict[str, dict[str, Any]] = {name: {} for name in layers}
    names = {
        alias: name
        for name, (first, second) in layers.items()
        for alias in (f"{second}_{first}", name)
    }
    for option, value in given.items():
        for key, each in (
            value if isinstance(value, Mapping) else dict.fromkeys(layers, value)
        ).items():
            alias = "_".join(map(str, key)) if isinstance(key, tuple) else key
            if alias not in names:
                raise not_found("layer", alias, layers)
            chosen[alias if alias in layers else names[alias]][option] = each
    rules = {name: Rules(**options) for name, options in chosen.items()}
    return {
        name: replace(each, fdr=DEFAULT_FDR, per_node=DEFAULT_PER_NODE)
        if each == Rules(sign=each.sign)
        else each
        for name, each in rules.items()
    }
