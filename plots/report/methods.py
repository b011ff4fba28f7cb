"""A Methods paragraph, made from the options that are stored."""

import json
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from interplex.core.nodes import GEOGRAPHIC_AXES
from interplex.core.results import Record
from interplex.plots.drawing.values import is_weighted
from interplex.plots.drawing.words import allowed_for, count, listed
from interplex.plots.report.contents import Contents

_MOST_LAYERS = 6
_MOST_CHARACTERS = 80
_ESTIMATORS = {
    "smooth": "mutual information, estimated from smooth scores of the ranks",
    "plugin": "mutual information, estimated from counts in bins",
    "miller_madow": "mutual information, from counts in bins with Miller and Madow's correction",
    "shrinkage": "mutual information, estimated from shrunken counts in bins",
    "ksg": "mutual information, estimated from nearest neighbours",
    "gaussian": "the mutual information of a Gaussian copula",
    "pearson": "Pearson's correlation",
    "spearman": "Spearman's correlation",
}
_BINNED = ("plugin", "miller_madow", "shrinkage", "ksg")
#: Options that only some estimators read.
_READ_BY = {"bins": _BINNED, "binning": _BINNED, "k": ("ksg",)}
_RULES = {
    "fdr": "a false discovery rate of {}",
    "bonferroni": "a family-wise error rate of {} (Bonferroni)",
    "per_node": "the {} strongest of each node",
    "top": "the {} strongest",
    "threshold": "a weight above {}",
    "density": "a density of {}",
    "sign": "the sign {}",
}
_DECAYS = {
    "binned": "Distance entered as one free factor for each band of distance (“binned”).",
    "power": "Distance entered as a power law.",
    "exponential": "Distance entered as an exponential.",
}


def methods(contents: Contents) -> str:
    parts = [
        f"This report was made with Interplex {version('interplex')}.",
        *_data(contents),
        *_inference(contents),
        *(
            f"The layer {layer.name} was made from {listed(layer.derived_from, _MOST_LAYERS)}."
            for layer in contents.network
            if layer.derived_from
        ),
        *_fits(contents),
        *(_analysis(record) for record in contents.results),
    ]
    return " ".join(dict.fromkeys(parts))


def _data(contents: Contents) -> Iterator[str]:
    sorts = Counter(
        (
            "directed" if layer.directed else "undirected",
            "weighted" if is_weighted(layer) else "unweighted",
        )
        for layer in contents.by_size
    )
    if sorts:
        layers = [
            count(n, f"{direction}, {weights} layer") for (direction, weights), n in sorts.items()
        ]
        yield f"The network has {listed(layers)}."
    if any(nodes.axes == GEOGRAPHIC_AXES for nodes in contents.network.kinds.values()):
        yield "Distances between positions are along great circles."


def _inference(contents: Contents) -> Iterator[str]:
    report = contents.network.report
    if not (method := report.method):
        return
    options = method.get("options", {})
    variables = [count(n, f"{kind} variable") for kind, n in method.get("variables", {}).items()]
    samples = count(len(method.get("samples", ())), "sample")
    order = "a time series" if method.get("time_series") else "independent"
    yield (
        f"Links were inferred by {method.get('call')} (Interplex {method.get('version')}) among "
        f"{listed(variables)}, from {samples} taken as {order}."
    )
    if method.get("call") == "infer" and options.get("estimator") in _ESTIMATORS:
        direct = ", with the other variables allowed for" if options.get("direct") else ""
        yield f"Dependence was measured by {_ESTIMATORS[options['estimator']]}{direct}."
    if adjusted := method.get("adjusted_for"):
        yield f"It was adjusted for {listed(list(map(str, adjusted)), _MOST_LAYERS)}."
    by_rule: dict[str, list[str]] = {}
    for layer, rules in method.get("rules", {}).items():
        words = [_RULES.get(key, f"{key} = {{}}").format(value) for key, value in rules.items()]
        by_rule.setdefault(listed(words), []).append(layer)
    for words_of_rule, layers in by_rule.items():
        if words_of_rule:
            yield f"In {listed(layers, _MOST_LAYERS)}, links were kept by {words_of_rule}."
    counts = [f"{what.replace('_', ' ')} {n:,}" for what, n in report.counts.items()]
    if counts:
        yield f"The counts were: {listed(counts)}."
    unused = [key for key, users in _READ_BY.items() if options.get("estimator") not in users]
    if settings := _settings(options, *unused):
        yield f"The options were: {settings}."


def _fits(contents: Contents) -> Iterator[str]:
    alike: dict[tuple[str, str], list[Record]] = {}
    for fit in contents.fits:
        alike.setdefault((fit.name, listed(allowed_for(fit))), []).append(fit)
    for (name, given), fits in alike.items():
        layers = listed([str(fit.layer) for fit in fits], _MOST_LAYERS)
        settings = _settings(fits[0].options["specification"], "model", "covariates", "bins", "tol")
        yield (
            f"The fit “{name}” of {layers} is the maximum-entropy ensemble, the most random model, "
            f"that allows for {given}{f' ({settings})' if settings else ''}."
        )
        if decay := _DECAYS.get(fits[0].summary["model"]):
            yield decay
        if fixed := [str(fit.layer) for fit in fits if fit.summary.get("degenerate")]:
            yield f"In {listed(fixed, _MOST_LAYERS)} it leaves nothing to chance."


def _analysis(record: Record) -> str:
    where = "" if record.layer is None else f" of {record.layer}"
    options = record.options | record.options.get("specification", {})
    settings = _settings(options, "fits", "specification", "bins", "tol")
    settings = f" ({settings})" if settings else ""
    fits = listed([f"“{name}”" for name in dict.fromkeys(options.get("fits", {}).values())])
    if record.analysis == "overlap" and fits:
        return (
            f"The links that each two layers share were tested for an excess over the fit {fits}, "
            "with q-values for the number of pairs."
        )
    if record.analysis == "test":
        statistics = listed(list(record.tables["tests"].statistic), _MOST_LAYERS)
        return f"The {statistics}{where} was tested against samples of the fit {fits}{settings}."
    if record.analysis == "comparison":
        return f"Models{where} were ranked by Akaike's information criterion (AIC){settings}."
    if record.analysis == "gravity":
        return (
            f"The flows{where} were fitted by a gravity model, a Poisson regression that keeps "
            f"each node's totals{settings}."
        )
    if record.analysis == "enrichment":
        return (
            "Each community was tested against each set by the hypergeometric test, among the "
            f"network's own nodes, with q-values for the number of tests{settings}."
        )
    if record.analysis == "profiles":
        return (
            "Each community was summed up by the first principal component of its members' normal "
            f"scores{settings}."
        )
    if options.get("measure") == "communities" and not options.get("groups"):
        return f"Communities{where} were found by the Leiden method, by modularity{settings}."
    return f"The {record.analysis} “{record.name}”{where} was computed{settings}."


def _settings(options: dict[str, Any], *but: str) -> str:
    """The options that are set, as `name = value`."""
    texts = {
        name: value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, default=str)
        for name, value in options.items()
        if name not in but and value is not False and value not in (None, [], {}, ())
    }
    return ", ".join(
        f"{name} = {text[:_MOST_CHARACTERS]}{'…' * (len(text) > _MOST_CHARACTERS)}"
        for name, text in texts.items()
    )
