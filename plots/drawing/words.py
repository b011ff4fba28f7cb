"""Numbers, lists and models, in plain words."""

from collections.abc import Sequence

from interplex.core.nodes import GEOGRAPHIC_AXES
from interplex.core.results import Record

#: Standard errors to each side of a 95% interval.
Z_95 = 1.96

_KEPT_OF_SPACE = dict.fromkeys(["binned", "exponential", "power"], "distance")
_KEPT_OF_SPACE["cost"] = "a cost of each pair"


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def number(value: float) -> str:
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}").replace("-", "−")


def chance(p: float) -> str:
    return "over 0.99" if p > 0.99 else f"{p:.2g}"


def listed(words: Sequence[str], most: int | None = None) -> str:
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def distance_unit(fit: Record) -> str:
    """The unit of a fit's distances, or nothing if it is the user's own."""
    asked = fit.options["specification"]
    if asked.get("space") == "chromosome":
        return "bp"
    own = asked.get("space") not in (None, list(GEOGRAPHIC_AXES))
    own = own or "space" in asked.get("given", ())
    return "km" if not own and fit.inputs[0].sources.axes == GEOGRAPHIC_AXES else ""


def allowed_for(fit: Record) -> list[str]:
    """What a fit takes as given."""
    asked = fit.options["specification"]
    given = ["each node's number of links"]
    if fit.summary.get("weights"):
        given.append("their total weight")
    if kept := _KEPT_OF_SPACE.get(fit.summary["model"]):
        given.append(kept)
    if isinstance(asked.get("blocks"), str):
        given.append(f"the links between blocks by {asked['blocks']}")
    if fit.summary.get("reciprocity"):
        given.append("how many links are returned")
    return [*given, *map(str, asked.get("covariates") or ())]
