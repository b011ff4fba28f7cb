"""What a random walk covers, and what stays connected as nodes are lost."""

import heapq
import math
from typing import Literal, get_args

import numpy as np
import pandas as pd

from interplex.analytics.kernels.jit import strict_kernel
from interplex.analytics.kernels.parallel import map_tasks, spans
from interplex.analytics.measures.connectivity import largest_after_losses, mutually_connected
from interplex.analytics.measures.findings import MOST_REPEATS, Findings, ratio
from interplex.analytics.measures.representation.copies import Copies
from interplex.analytics.measures.representation.flat import FlatNetwork, group, unsorted_matrix
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.core.errors import InputError, check_choice, check_count, check_number, some
from interplex.core.layer import Layer
from interplex.core.network import Network

Attack = Literal["random", "degree", "strength"]
MOST_STEPS = 10**10
#: Random numbers that a walker draws at a time.
_STRIDE = 1 << 18
#: A strength that has fallen to this share of its last full sum is mostly rounding.
_ERODED = 1e-3
#: Strengths that agree in this many bits tie.
_TIE_BITS = 30


class Coverage(Measure):
    """What `coverage` finds."""

    #: The mean share after the last step.
    coverage: float
    #: Its standard error.
    coverage_error: float
    #: The length of each walk.
    steps: int
    #: `steps`, `coverage` and `error`.
    curve: pd.DataFrame


def coverage(
    data: Network | Layer,
    *,
    steps: int | None = None,
    repeats: int = 100,
    weighted: bool = False,
    coupling: float = 1.0,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Coverage:
    """The share of members that a random walker has visited, in any layer, after each step.

    The walker starts at a random member, and follows a link or moves to another copy in proportion
    to their weights. From a dead end it does not move.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    steps : int, optional
        The length of each walk. By default, the number of members.
    repeats : int
        The number of walkers.
    weighted : bool
        Use the links' weights.
    coupling : float
        The weight between two copies of a node, in the unit of the links' weights.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Coverage

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.coverage(net, steps=1000, seed=1)
    >>> round(found.coverage, 1)
    0.4
    """
    options = {
        "steps": steps,
        "repeats": repeats,
        "weighted": weighted,
        "coupling": coupling,
        "seed": seed,
    }
    return take(Coverage, _coverage, chosen(data, layers), per_layer, name, **options)


def _coverage(
    flat: FlatNetwork,
    *,
    steps: int | None,
    repeats: int,
    weighted: bool,
    coupling: float,
    seed: int,
) -> Findings:
    check_number("coupling", coupling, least=0)
    check_count("repeats", repeats, most=MOST_REPEATS)
    members = _members(flat)
    steps = len(members) if steps is None else steps
    check_count("steps", steps, most=MOST_STEPS)
    copies = Copies(flat)
    # Copies go by their ranks, and transposing sorts each row, so no order can steer a walk.
    rank, node_of = copies.rank, np.empty_like(copies.node)
    node_of[rank] = copies.node
    arcs = copies.arcs(flat.weights(weighted), 0, False)
    links = unsorted_matrix([(rank[b], rank[a], w) for a, b, w in arcs], len(copies)).T.tocsr()
    tail = np.repeat(np.arange(len(copies)), np.diff(links.indptr))
    along = np.bincount(tail, links.data, len(copies))
    across = coupling * (copies.per_node[node_of] - 1)
    climb = np.concatenate([[0], np.cumsum(ratio(links.data, (along + across)[tail], 0.0))])
    graph = links.indptr.astype(np.int64), links.indices.astype(np.int64), climb
    switching = ratio(across, along + across, 0.0)
    first, siblings = group(node_of, flat.size)
    times = np.unique(np.geomspace(1, steps, 50).round().astype(int))

    def walk(_: None, walker: np.random.SeedSequence) -> np.ndarray:
        rng = np.random.default_rng(walker)
        node = rng.choice(members)
        copy = siblings[rng.integers(first[node], first[node + 1])]
        arrival = np.full(flat.size, steps + 1)
        arrival[node] = 0
        for start, stop in spans(steps, _STRIDE):
            draws = rng.random(stop - start)
            copy = _walk(*graph, node_of, first, siblings, switching, copy, start, draws, arrival)
        return np.searchsorted(np.sort(arrival[arrival <= steps]), times, side="right")

    walkers = np.random.SeedSequence(seed).spawn(repeats)
    mean, error = _mean_and_error(list(map_tasks(walk, None, walkers, label="walks")), len(members))
    return Findings(
        {"coverage": mean[-1], "coverage_error": error[-1], "steps": steps},
        tables={"curve": {"steps": times, "coverage": mean, "error": error}},
    )


@strict_kernel
def _walk(
    start: np.ndarray,
    head: np.ndarray,
    climb: np.ndarray,
    node: np.ndarray,
    first: np.ndarray,
    siblings: np.ndarray,
    switching: np.ndarray,
    copy: int,
    time: int,
    draws: np.ndarray,
    arrival: np.ndarray,
) -> int:
    """Take a step for each draw.

    `climb` is the running sum of the arcs' chances, and `switching` each copy's chance of moving
    to another copy of its node.
    """
    for draw in draws:
        time += 1
        low, high, here = start[copy], start[copy + 1], node[copy]
        if draw < switching[copy]:
            others = first[here + 1] - first[here] - 1
            other = siblings[first[here] + min(int(draw / switching[copy] * others), others - 1)]
            copy = siblings[first[here] + others] if other == copy else other
        elif climb[high] > climb[low]:
            pick = climb[low] + draw - switching[copy]
            while high - low > 1:
                middle = (low + high) >> 1
                low, high = (middle, high) if climb[middle] <= pick else (low, middle)
            copy = head[low]
            arrival[node[copy]] = min(arrival[node[copy]], time)
    return copy


class Robustness(Measure):
    """What `robustness` finds."""

    #: The mean share after 1, 2, ... N removals, which is the area under the curve.
    robustness: float
    #: Its standard error.
    robustness_error: float
    #: The share `removed`, the `largest_share` and its `error`.
    curve: pd.DataFrame


def robustness(
    data: Network | Layer,
    *,
    attack: Attack = "random",
    recompute: bool = True,
    mutual: bool = False,
    repeats: int = 20,
    points: int = 50,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Robustness:
    """The share of members in the largest component, as members are removed from all layers.

    Directions are ignored.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    attack : {"random", "degree", "strength"}
        Which node goes next: any, or the one of highest degree or strength. Ties go at random.
    recompute : bool
        Rank the nodes by the links that are left after each removal. If False, rank them once.
    mutual : bool
        Follow the mutually connected component. The area is then interpolated between `points`.
    repeats : int
        The number of orders of removal.
    points : int
        The number of steps on the curve.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Robustness

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.robustness(net, attack="degree", seed=1)
    >>> round(found.robustness, 2)
    0.08
    """
    options = {
        "attack": attack,
        "recompute": recompute,
        "mutual": mutual,
        "repeats": repeats,
        "points": points,
        "seed": seed,
    }
    return take(Robustness, _robustness, chosen(data, layers), per_layer, name, **options)


def _robustness(
    flat: FlatNetwork,
    *,
    attack: Attack,
    recompute: bool,
    mutual: bool,
    repeats: int,
    points: int,
    seed: int,
) -> Findings:
    check_choice("attack", attack, get_args(Attack))
    check_count("repeats", repeats, most=MOST_REPEATS)
    check_count("points", points, most=MOST_REPEATS)
    members = _members(flat)
    count = len(members)
    removed = np.unique(np.linspace(0, count, points + 1).round().astype(int))
    if attack != "random":
        start, arcs = group(np.r_[flat.source, flat.target], flat.size)
        weight = np.tile(flat.weights(attack == "strength"), 2)[arcs]
        graph = start, np.r_[flat.target, flat.source][arcs], weight

    def trial(_: None, entropy: np.random.SeedSequence) -> np.ndarray:
        order = np.random.default_rng(entropy).permutation(members)
        if attack != "random":
            order = _strongest_first(*graph, order, bool(recompute))
        turn = np.full(flat.size, -1)
        turn[order] = np.arange(count)
        if mutual:
            sizes = [mutually_connected(flat, turn >= gone).sum() for gone in removed]
            largest = np.interp(np.arange(count + 1), removed, sizes)
        else:
            ends = turn[flat.source], turn[flat.target]
            start, links = group(np.minimum(*ends), count)
            largest = largest_after_losses(start, np.maximum(*ends)[links])
        return np.append(largest[removed], largest[1:].mean())

    trials = np.random.SeedSequence(seed).spawn(repeats)
    mean, error = _mean_and_error(list(map_tasks(trial, None, trials, label="removals")), count)
    curve = {"removed": removed / count, "largest_share": mean[:-1], "error": error[:-1]}
    summary = {"robustness": mean[-1], "robustness_error": error[-1]}
    return Findings(summary, tables={"curve": curve})


@strict_kernel
def _standing(strength: float) -> float:
    """A key that puts the strongest first, and in which sums that differ by rounding tie."""
    mantissa, exponent = math.frexp(strength)
    return -math.ldexp(np.rint(mantissa * 2.0**_TIE_BITS), exponent - _TIE_BITS)


@strict_kernel
def _strongest_first(
    start: np.ndarray, head: np.ndarray, weight: np.ndarray, nodes: np.ndarray, recompute: bool
) -> np.ndarray:
    """The order in which to remove `nodes`, of which the earlier wins a tie."""
    strength, gone = np.zeros(len(start) - 1), np.zeros(len(start) - 1, np.bool_)
    for node in nodes:
        for arc in range(start[node], start[node + 1]):
            strength[node] += weight[arc]
    summed, order = strength.copy(), np.empty_like(nodes)
    heap = [(_standing(strength[node]), place) for place, node in enumerate(nodes)]
    heapq.heapify(heap)
    while heap:
        key, place = heapq.heappop(heap)
        node = nodes[place]
        if strength[node] < _ERODED * summed[node]:
            strength[node] = 0
            for arc in range(start[node], start[node + 1]):
                strength[node] += weight[arc] * (not gone[head[arc]])
            summed[node] = strength[node]
        # Strengths only fall, so a key need not be mended until it comes to the top.
        if _standing(strength[node]) > key:
            heapq.heappush(heap, (_standing(strength[node]), place))
            continue
        order[len(nodes) - len(heap) - 1], gone[node] = node, True
        if recompute:
            for arc in range(start[node], start[node + 1]):
                strength[head[arc]] -= weight[arc]
    return order


def _members(flat: FlatNetwork) -> np.ndarray:
    if not flat.member.any():
        raise InputError(f"There are no links in {some(flat.names)}.")
    return flat.members


def _mean_and_error(counts: list[np.ndarray], members: int) -> tuple[np.ndarray, np.ndarray]:
    shares = np.array(counts) / members
    return shares.mean(axis=0), np.sqrt(ratio(shares.var(axis=0), len(shares) - 1))
