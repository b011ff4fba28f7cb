import itertools
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import LogNorm

import interplex as ip
from interplex import plots
from interplex.plots.drawing.colours import LINE_SCALE
from interplex.plots.drawing.layout import lay_out
from interplex.plots.figures.ensembles import calibration_table
from interplex.plots.viewer.scene import _fair_cap

MATHS = "_$\\nonsense{$"


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def network(*links, nodes=None):
    return ip.Network.from_frames(pd.DataFrame(links, columns=["layer", "source", "target"]), nodes)


@pytest.fixture(scope="module")
def two_kinds():
    rows = [(MATHS, f"{MATHS}{a}", f"{MATHS}{b}", "g", "g") for a, b in ["01", "02", "03", "12"]]
    rows += [("mm", "x", "y", "m", "m")]
    rows += [("gm", f"{MATHS}{a}", b, "g", "m") for a, b in ["0x", "1x", "2x", "0y"]]
    links = pd.DataFrame(rows, columns=["layer", "source", "target", "source_kind", "target_kind"])
    return ip.Network.from_frames(links.assign(weight=np.arange(1.0, 10)))


@pytest.fixture(scope="module")
def blocks():
    """Two shuffled groups, of high and of middling values within."""
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat([0, 1], [12, 8]))
    noise = random.uniform(0, 0.01, (20, 20))
    values = np.where(group[:, None] == group, 0.9 - 0.4 * group, 0.1) + noise + noise.T
    ids = [f"{'AB'[g]}{n}" for n, g in enumerate(group)]
    return pd.DataFrame(values + 5 * np.eye(20), ids, ids)


def test_importing_sets_no_backend_and_no_style():
    code = (
        "import sys, matplotlib; style = lambda: [*dict.items(matplotlib.rcParams)];"
        "before = style(); import interplex.plots;"
        "assert before == style() and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "name", ["layer_map", "stack", "degree_distribution", "knn", "intra_inter"]
)
def test_names_stay_text_on_the_given_axes(two_kinds, name):
    figure, ax = plt.subplots()
    assert getattr(plots, name)(two_kinds, ax=ax) is ax
    figure.canvas.draw()
    shown = [*legend(ax), *(text.get_text() for text in ax.texts)]
    assert any(MATHS.replace("$", "\\$") in text for text in shown)


def test_degree_curves_are_those_of_the_linked_nodes():
    star = network(*[("a", "hub", leaf) for leaf in "wxyz"], ("b", "u", "v"))
    [curve] = plots.degree_distribution(star, "a").lines
    assert curve.get_xydata().tolist() == [[1, 1], [4, 0.2]]
    [curve] = plots.degree_distribution(star, "a", cumulative=False).lines
    assert curve.get_xydata().tolist() == [[1, 0.8], [4, 0.2]]
    [curve] = plots.knn(star, "a").lines
    assert curve.get_xydata().tolist() == [[1, 4], [4, 1]]


def test_intra_inter_places_nodes_by_their_degrees(two_kinds):
    genes, mirnas = plots.intra_inter(two_kinds).collections[:2]
    assert genes.get_offsets().tolist() == [[1, 0], [2, 1], [3, 2]]
    assert mirnas.get_offsets().tolist() == [[1, 1], [1, 3]]


def test_maps_say_what_they_leave_out_and_labels_do_not_touch(airlines):
    ax = plots.layer_map(airlines, labels=40, most_links=500)
    assert ax.get_legend().get_title().get_text() == "4 largest of 12 layers"
    assert legend(ax)[0] == "WN (a random 500 of 818 links)"
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) > 15
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_links_take_the_colour_of_their_probability(airlines, fits):
    grid = plots.layer_maps(airlines, ["WN", "DL"], fits=fits, labels=0)
    for ax, name in zip(grid, ["WN", "DL"], strict=True):
        links = airlines[name].links
        p = fits[name].probability(links.source, links.target)
        expected = LINE_SCALE(LogNorm(1e-3, 1)(np.sort(p.clip(1e-3))[::-1]))
        assert np.allclose(ax.collections[0].get_colors()[:, :3], expected[:, :3])


def test_a_map_spans_the_date_line():
    nodes = pd.DataFrame({"id": ["a", "b"], "lat": [-17, -14], "lon": [177, -172]})
    ax = plots.layer_map(network(("sea", "a", "b"), nodes=nodes), projection="degrees")
    assert np.ptp(ax.get_xlim()) < 15
    assert np.ptp(ax.collections[0].get_segments()[0][:, 0]) == pytest.approx(11)


def test_a_large_force_layout_is_repeatable_and_keeps_groups_apart():
    random = np.random.default_rng(1)
    pairs = {tuple(sorted(pair)) for pair in random.integers(0, 30, (150, 2)) if np.ptp(pair)}
    net = network(*[("l", f"{g}.{a}", f"{g}.{b}") for g in range(20) for a, b in pairs])
    layout = lay_out([net["l"]])
    assert np.array_equal(layout.places["node"], lay_out([net["l"]]).places["node"])
    lengths = np.linalg.norm(np.diff(layout.ends(net["l"]), axis=1), axis=2)
    assert lengths.mean() < np.ptp(layout.places["node"]) / 6


def test_decay_shows_w_with_its_intervals_and_its_tail(airlines, fits):
    fit = ip.fit(airlines["G4"], "binned")
    ax, tail = plots.decay(fit), fit.tail()
    bins = fit.w[(fit.w.lower > 0) & np.isfinite(fit.w.upper) & (fit.w.w > 0)]
    dots, _, [bars] = ax.containers[1].lines
    assert np.allclose(dots.get_xydata(), np.c_[np.sqrt(bins.lower * bins.upper), bins.w])
    assert np.allclose(np.array(bars.get_segments())[..., 1], bins[["w_low", "w_high"]])
    (x0, y0), (x1, y1) = np.log(ax.lines[-1].get_xydata())
    assert (y0 - y1) / (x1 - x0) == pytest.approx(tail["tail_delta"])
    assert "(km)" in ax.get_xlabel()
    assert len(legend(plots.decay(fits))) == 3


def test_calibration_agrees_with_all_pairs(fits):
    fit = fits["DL"]
    table = calibration_table(fit)
    p = np.sort(fit.pair_probability(*np.triu_indices(len(fit.layer.sources), 1)))
    p = p[p > 0]
    assert table.observed.sum() == len(fit.layer)
    assert table.expected.sum() == pytest.approx(p.sum(), rel=0.03)
    # The highest bands hold only pairs that the sample always keeps.
    top = table.iloc[-1]
    assert top.expected == pytest.approx(p[-round(top.pairs) :].sum())
    assert (abs(table.observed - table.expected) < 4 * np.sqrt(table.expected)).all()
    assert legend(plots.calibration(fit)) == ["DL", "Perfect calibration"]


def test_overlap_fills_the_points_that_are_significant(airlines):
    result = ip.overlap(airlines, ip.fit(airlines, "degree"))
    hollow, filled, _ = plots.overlap(result).lines
    clear = result.pairs.q_value <= 0.05
    assert np.allclose(filled.get_xydata(), result.pairs.loc[clear, ["expected", "observed"]])
    assert len(hollow.get_xydata()) == (~clear).sum() and hollow.get_markerfacecolor() == "white"


@pytest.mark.parametrize("statistic", [len, lambda layer: 0.3, lambda layer: len(layer) / 7])
def test_null_distribution_counts_every_sample(fits, statistic):
    test = ip.null_test(fits["WN"], {MATHS: statistic}, samples=30, seed=1)
    ax = plots.null_distribution(test)
    ax.figure.canvas.draw()
    assert sum(bar.get_height() for bar in ax.patches) == 30
    assert ax.lines[0].get_xdata()[0] == test.observed


def test_circles_keep_links_above_each_threshold(blocks):
    grid = plots.circles(blocks, [0.8, 0.4, None])
    assert [len(ax.collections[0].get_segments()) for ax in grid] == [66, 66 + 28, 190]
    assert grid[0].get_title() == "Above 0.8\n12 nodes, 66 links"
    order = np.argsort(-blocks.to_numpy().sum(axis=1))
    first, second = grid[0].collections[1].get_offsets()[order[:2]].tolist()
    assert first == pytest.approx([0, -1]) and second[0] < 0


def test_heatmap_gathers_groups_and_blanks_the_diagonal(blocks):
    ax = plots.heatmap(blocks, groups={name: name[0] for name in blocks.index})
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert len(list(itertools.groupby(name[0] for name in names))) == 2
    cells = ax.images[0].get_array()
    assert np.array_equal(cells.mask, np.eye(20))
    assert cells[0, 5] == blocks.loc[names[0], names[5]]
    assert legend(ax) == ["A", "B"]


def test_heatmaps_of_layers_and_zooms(two_kinds, blocks):
    ax = plots.heatmap(two_kinds["gm"])
    ax.figure.canvas.draw()
    assert sorted(ax.images[0].get_array().compressed()) == [6, 7, 8, 9]
    zoom, whole = plots.heatmap_zoom(blocks, size=6)
    assert {label.get_text()[0] for label in zoom.get_yticklabels()} == {"A"}
    assert whole.images[0].get_array().shape == (20, 20)


def test_wrong_input_is_explained(airlines, fits, blocks):
    refused = {
        "Did you mean 'WN'": lambda: plots.layer_map(airlines, "wn"),
        "no links": lambda: plots.stack(airlines["WN"].keep(np.arange(0))),
        "model 'binned'": lambda: plots.decay(ip.fit(airlines["WN"], model="degree")),
        "no expected": lambda: plots.overlap(ip.overlap(airlines)),
        "result of null_test": lambda: plots.null_distribution(fits["WN"]),
        "symmetric": lambda: plots.circle(blocks.iloc[:3]),
        "none of the ids": lambda: plots.heatmap(blocks, groups={"z": 1}),
    }
    for words, draw in refused.items():
        with pytest.raises(ip.InterplexError, match=words):
            draw()


def test_the_map_shares_its_links_fairly_among_layers():
    assert _fair_cap(np.array([10, 500, 900]), 610) == 300
    assert _fair_cap(np.array([10, 500, 900]), 5000) == 900


def awkward_networks():
    one = network(("l", "a", "b"))
    nodes = pd.DataFrame({"id": list("abcd"), "lat": [5, 5, None, None], "lon": [9, 9, None, None]})
    links = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [2.0, 0.5]})
    coupled = links.assign(source_layer=["x", "x"], target_layer=["x", "y"])
    flat = pd.DataFrame({"id": list("abc"), "x": [0, 10, 20], "y": [5, 5, 5]})
    poles = pd.DataFrame({"id": list("abc"), "lat": [90, -90, 0], "lon": [0, 180, 180]})
    return {
        "one link": one,
        "on a line": ip.Network.from_frames(links, flat),
        "at one point": ip.Network.from_frames(links, flat.assign(x=0, y=0)),
        "from pole to pole": ip.Network.from_frames(links, poles),
        "one place, and a layer with none": network(("l", "a", "b"), ("m", "c", "d"), nodes=nodes),
        "directed": ip.Network.from_frames(links, directed=True),
        "links between layers": ip.Network.from_frames(coupled),
    }


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", awkward_networks())
def test_awkward_networks_are_drawn(case):
    net = awkward_networks()[case]
    layer = next(iter(net))
    drawn = [
        *plots.layer_maps(net),
        *plots.circles(layer, 2),
        plots.heatmap(layer, dendrogram=True),
    ]
    drawn += [*plots.heatmap_zoom(layer), plots.degree_distribution(net)]
    drawn += [draw(net) for draw in (plots.layer_map, plots.stack, plots.intra_inter, plots.knn)]
    for ax in drawn:
        assert ax.has_data() and np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


def test_input_past_a_limit_is_refused_before_it_is_drawn():
    ends = np.arange(6000)
    links = pd.DataFrame({"source": ends, "target": ends + 1})
    [chain] = ip.read_network(links)
    many = ip.read_network(links[:101].assign(layer=ends[:101]))
    routes = ip.datasets.us_airlines()["F9"]
    for draw, words in (
        (lambda: ip.plots.heatmap(chain, most_nodes=10**6), "at most 5,000 nodes"),
        (lambda: ip.plots.heatmap_zoom(chain, size=10**10), "at most 5,000"),
        (lambda: ip.plots.layer_maps(many, many.layers), "at most 100 layers"),
        (lambda: ip.plots.stack(many, many.layers), "at most 100 layers"),
        (lambda: ip.plots.circles(routes, range(10**10)), "from 1 to 24"),
        (lambda: ip.plots.circle(routes, "high"), "finite number"),
        (lambda: ip.plots.layer_map(routes, box=(95, 0, 99, 10)), "box must be"),
        (lambda: ip.plots.layer_map(routes, box=tuple("swne")), "box must be"),
    ):
        with pytest.raises(ip.InputError, match=words):
            draw()


def test_the_unit_of_a_matrix_does_not_change_its_order():
    matrix = pd.DataFrame(np.random.default_rng(1).random((8, 9)))
    usual, huge = (ip.plots.heatmap(matrix * unit).get_yticklabels() for unit in (1, 1e200))
    assert [one.get_text() for one in usual] == [one.get_text() for one in huge] != list("01234567")
