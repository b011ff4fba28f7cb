"""Fitted ensembles, and the data against them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from interplex.core.errors import InputError, check_count, not_found
from interplex.core.results import Record, Result
from interplex.plots.drawing.colours import COLOURS, GREY
from interplex.plots.drawing.values import SIGNIFICANT, Results
from interplex.plots.drawing.words import Z_95, distance_unit
from interplex.plots.figures import style
from interplex.plots.figures.style import literal

if TYPE_CHECKING:
    from interplex.analytics.ensembles.fitted.fit import Fit

_MOST_ERROR_BARS = 300
_LONGEST_BAR = 100


def decay(fits: Results, *, tail: bool = True, ax: Axes | None = None) -> Axes:
    """Draw W(d), the factor by which distance scales the odds of a link, with 95% intervals.

    W is 1 in the bin that has most links. The first and last bins have no centre, so they are
    hollow, half a bin beyond their one edge. Bins without an estimate are left out.

    Parameters
    ----------
    fits : Fit, or list or mapping of them
        Of the model "binned".
    tail : bool
        Add the power law of the tail, where one describes it.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    References
    ----------
    *Emergence of overlap in ensembles of spatial multiplexes*, arXiv:1309.4411, Fig. 4.

    Examples
    --------
    >>> ax = ip.plots.decay(ip.fit(ip.datasets.us_airlines()["F9"], "binned"))
    """
    records = style.records(fits, "fit", "fit")
    for record in records:
        if "w" not in record.tables:
            raise InputError(f"W(d) needs the model 'binned', not {record.summary['model']!r}.")
    ax = style.axes(ax, (6.8, 4.1))
    drawn: set[tuple[str, str]] = set()
    entries: style.Entries = []
    for record, (name, own) in zip(records, style.named_looks(records), strict=True):
        whole, summary = record.tables["w"], record.summary
        for part, table in whole.groupby("multilink") if "multilink" in whole else [("", whole)]:
            # Correlated layers share the W of their common links.
            if part and (part, record.name) in drawn:
                continue
            drawn.add((part, record.name))
            look = style.series(len(entries)) if part else own
            words = f"Only {literal(part)}" if part else name
            handle = _bins(ax, table, look) if "log_w_se" in table else None
            if handle is None:
                why = (
                    "leaves nothing\nto chance" if summary.get("degenerate") else "has no estimate"
                )
                entries.append((style.swatch("none"), f"{words}: the fit {why}"))
                continue
            if tail and "tail_delta" in summary:
                span = np.array([summary["tail_from"], summary["tail_to"]])
                line = summary["tail_w_at_1"] * span ** -summary["tail_delta"]
                ax.plot(span, line, color=look["color"], linewidth=1.1)
                words += f": δ = {summary['tail_delta']:.2f} ± {summary['tail_delta_se']:.2f}"
            entries.append((handle, words.replace("= -", "= −")))
    style.log_axes(ax)
    unit, *others = set(map(distance_unit, records))
    ax.set_xlabel("Distance, $d$" + f" ({unit})" * bool(unit and not others))
    ax.set_ylabel("Relative odds of a link, $W(d)$")
    lined = tail and any("tail_delta" in record.summary for record in records)
    style.legend(ax, entries, "Lines: $W \\propto d^{-\\delta}$" * lined)
    return ax


def _bins(ax: Axes, table: pd.DataFrame, look: dict[str, Any]) -> Any:
    """Draw the bins that have an estimate and a place. Give their mark, if there are any."""
    table = table[np.isfinite(table.lower)]
    columns = "lower", "upper", "w", "w_low", "w_high"
    lower, upper, w, low, high = (table[column].to_numpy(float) for column in columns)
    closed = (lower > 0) & np.isfinite(upper)
    half = np.sqrt(np.median(upper[closed] / lower[closed])) if closed.any() else 2
    centre = np.where(lower > 0, lower * half, upper / half)
    centre[closed] = np.sqrt(lower[closed] * upper[closed])
    usable = (w > 0) & np.isfinite(w) & (centre > 0) & np.isfinite(centre)
    if not usable.any():
        return None
    # A bin that the data hardly fix would stretch the axis, so its bar ends at a limit.
    limits = w[usable].min() / _LONGEST_BAR, w[usable].max() * _LONGEST_BAR
    errors = np.abs(np.clip([low, high], *limits) - w)
    for rows, face in ((usable & ~closed, "white"), (usable & closed, look["color"])):
        bars = ax.errorbar(
            centre[rows],
            w[rows],
            errors[:, rows],
            ls="",
            ms=4,
            mfc=face,
            elinewidth=0.7,
            mew=0.8,
            **look,
        )
    return bars.lines[0]


def calibration_table(fit: "Fit", bins: int = 12, seed: int = 0) -> pd.DataFrame:
    """`pairs`, `expected` and `observed` links in bands of p, the lowest with the fewest links.

    The first two come from an unbiased sample of about 20 pairs for each link.
    """
    source, target, value = fit.sparse_expectation(seed=seed)
    p = fit.pair_probability(source, target)
    order = np.argsort(p)
    order = order[p[order] > 0]
    p, value = p[order], value[order]
    if not len(p):
        raise InputError(f"The fit of layer {fit.layer.name!r} expects no links.")
    count = int(np.clip(np.sqrt(len(fit.layer) / 5), 1, bins))
    mass = np.cumsum(value)
    shares = (np.arange(1, count) / count) ** 2
    # Edges lie just below a value of p, so that rounding cannot split pairs that tie.
    edges = np.unique(p[np.searchsorted(mass, mass[-1] * shares)]) * (1 - 1e-9)
    of_links = fit.record().link_values[0].columns["p"]
    band, size = np.searchsorted(edges, p), len(edges) + 1
    observed = np.searchsorted(edges, of_links[~np.isnan(of_links)])
    table = pd.DataFrame(
        {
            "pairs": np.bincount(band, value / p, size),
            "expected": np.bincount(band, value, size),
            "observed": np.bincount(observed, minlength=size),
        }
    )
    return table[table.pairs > 0]


def calibration(
    fits: "Fit | Sequence[Fit] | Mapping[str, Fit]",
    *,
    bins: int = 12,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of pairs that are linked against their fitted probability.

    Bars are one standard error. An arrow marks the upper limit of a band that has no link.

    Parameters
    ----------
    fits : Fit, or list or mapping of them
    bins : int
        The most bands of probability.
    seed : int
        For the sample of pairs that stands for all.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = ip.plots.calibration(ip.fit(ip.datasets.us_airlines()["F9"], "degree"))
    """
    check_count("bins", bins)
    check_count("seed", seed, 0)
    several = list(fits.values()) if isinstance(fits, Mapping) else fits
    given = list(several) if isinstance(several, Sequence) else [several]
    if not given or not all(hasattr(fit, "sparse_expectation") for fit in given):
        raise InputError(f"This figure needs the result of fit, not {type(fits).__name__}.")
    ax = style.axes(ax, (5.8, 4.1))
    entries: style.Entries = []
    for fit, (name, look) in zip(
        given, style.named_looks([one.record() for one in given]), strict=True
    ):
        table = calibration_table(fit, bins, seed)
        p, share = table.expected / table.pairs, table.observed / table.pairs
        # Wilson's interval of one standard error, which stays above 0 where there is a link.
        middle = (table.observed + 0.5) / (table.pairs + 1)
        half = np.sqrt((table.observed * (1 - share)).clip(0) + 0.25) / (table.pairs + 1)
        error = np.array([share - middle + half, middle + half - share]).clip(0)
        bars = ax.errorbar(p, share.where(share > 0), error, ls="", ms=4, elinewidth=0.7, **look)
        entries.append((bars.lines[0], name))
        if (empty := share == 0).any():
            ax.plot(p[empty], (middle + half)[empty], ls="", marker="$↓$", color=look["color"])
    ax.set(xscale="log", yscale="log")
    entries.append((_diagonal(ax), "Perfect calibration"))
    style.log_axes(ax)
    ax.set(xlabel="Fitted probability of a link", ylabel="Share of pairs that are linked")
    style.legend(ax, entries)
    return ax


def _diagonal(ax: Axes) -> Any:
    limits = [*ax.get_xlim(), *ax.get_ylim()]
    span = min(limits), max(limits)
    [line] = ax.plot(span, span, color=GREY, linewidth=0.8, linestyle="--", zorder=1)
    ax.set(xlim=span, ylim=span)
    return line


def overlap(results: Results, *, labels: int = 5, ax: Axes | None = None) -> Axes:
    """Draw the links that each two layers share against the number that their fits expect.

    A filled mark shares significantly more (q ≤ 0.05). A bar is the range that holds 95% of what
    chance gives. Both axes are linear below 1 and logarithmic above.

    Parameters
    ----------
    results : result of `overlap` with fits, or a list of them
    labels : int
        How many of the pairs that differ most to name, in the last result.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> net = ip.datasets.us_airlines().select(["F9", "WN", "AS"])
    >>> ax = ip.plots.overlap(ip.overlap(net, ip.fit(net, "degree")))
    """
    check_count("labels", labels, 0)
    records = style.records(results, "overlap", "overlap")
    if any("expected" not in record.tables["pairs"] for record in records):
        raise InputError("This overlap has no expected values. Give overlap the layers' fits.")
    ax, top = style.axes(ax, (7.2, 4.4)), 1.0
    entries: style.Entries = []
    for number, record in enumerate(records):
        pairs, look = record.tables["pairs"], style.series(number)
        many = len(pairs) > _MOST_ERROR_BARS
        clear = pairs.get("q_value", pd.Series(1.0, pairs.index)) <= SIGNIFICANT
        if not many:
            middle, reach = pairs.expected + pairs.get("bias", 0), Z_95 * pairs.sd
            ends = (middle - reach).clip(lower=0), middle + reach
            ax.hlines(pairs.observed, *ends, color=look["color"], linewidth=0.5, alpha=0.6)
        fits = literal(", ".join(dict.fromkeys(record.options["fits"].values())))
        for rows, face, words in (
            (pairs[~clear], "white", "other"),
            (pairs[clear], look["color"], "significantly more"),
        ):
            dots = rows[["expected", "observed"]]
            dots = dots.round(3).drop_duplicates() if many else dots
            look |= {"ms": 2.5, "mew": 0.3} if many else {"ms": 4.5, "mew": 0.8}
            [marks] = ax.plot(
                dots.expected, dots.observed, ls="", mfc=face, rasterized=many, **look
            )
            entries.append((marks, f"Fit {fits}: {words} ({len(rows):,})"))
        top = max(top, pairs.expected.max(), pairs.observed.max())
    ax.set_xscale("symlog", linthresh=1, linscale=0.4)
    ax.set_yscale("symlog", linthresh=1, linscale=0.4)
    ax.set(xlim=(-0.2, top * 1.6), ylim=(-0.2, top * 1.6))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    entries.append((_diagonal(ax), "As expected"))
    ax.set(xlabel="Expected shared links", ylabel="Observed shared links")
    style.legend(ax, entries)
    named = pairs.loc[pairs.z.abs().nlargest(labels).index]
    points = named[["expected", "observed"]].to_numpy(float)
    style.label_points(ax, points, named.layer_a + "–" + named.layer_b)
    return ax


def null_distribution(
    test: Result | Record, statistic: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a statistic's values in the samples of a null test, and its observed value.

    Parameters
    ----------
    test : result of `null_test`
    statistic : str, optional
        By default the first.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> fit = ip.fit(ip.datasets.us_airlines()["F9"], "degree")
    >>> ax = ip.plots.null_distribution(ip.null_test(fit, len, samples=19, seed=1))
    """
    record = style.records(test, "test", "null_test")[0]
    tests = record.tables["tests"].set_index("statistic")
    statistic = tests.index[0] if statistic is None else statistic
    if statistic not in tests.index:
        raise not_found("statistic of this test", statistic, list(tests.index))
    row, values = tests.loc[statistic], record.tables["values"][statistic].to_numpy()
    values = values[np.isfinite(values)]
    if not len(values):
        raise InputError(f"{statistic!r} is undefined in every sample.")
    count = int(np.clip(np.sqrt(len(values)), 5, 40))
    spread = np.ptp(values)
    if (values == values.round()).all():
        step = max(np.ceil(spread / count), 1)
        edges = values.min() - 0.5 + step * np.arange(spread // step + 2)
    else:
        margin = 0 if spread > 1e-9 * abs(values[0]) else 0.01 * abs(values[0])
        edges = np.linspace(values.min() - margin, values.max() + margin, count + 1)
    ax = style.axes(ax, (5.2, 3.6))
    ax.hist(values, list(edges), color=COLOURS[5], edgecolor="white", linewidth=0.4)
    entries: style.Entries = [(ax.patches[-1], f"{len(values):,} samples of the ensemble")]
    if np.isfinite(row.observed):
        line = ax.axvline(row.observed, color=COLOURS[1], linewidth=1.8)
        entries.append((line, f"Observed: {row.observed:,.4g} (p = {row.p_value:.2g})"))
    where = "" if record.layer is None else f" of {literal(record.layer)}"
    ax.set(xlabel=literal(statistic) + where, ylabel="Samples")
    ax.locator_params(axis="x", nbins=6)
    ax.locator_params(axis="y", integer=True)
    style.legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1.02), ncols=2)
    return ax
