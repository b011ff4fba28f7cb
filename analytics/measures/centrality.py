"""Spectral centralities. On one layer they are the usual ones; on several, each is taken on the
supra-graph and summed over a node's copies, which gives its versatility.
"""

import numpy as np
import pandas as pd

from interplex.analytics.kernels.parallel import one_blas_thread
from interplex.analytics.measures.findings import Findings, ratio, scaled
from interplex.analytics.measures.representation.flat import FlatNetwork
from interplex.analytics.measures.representation.operator import SupraOperator
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.core.errors import InputError, check_number, some
from interplex.core.layer import Layer
from interplex.core.network import Network

#: Katz's default, as a share of the attenuation at which the sum over walks ends.
_ATTENUATION = 0.85


class PageRank(Measure):
    """What `pagerank` finds."""

    #: The highest share.
    max_pagerank: float
    #: `pagerank`, which sums to 1 over the members.
    nodes: pd.DataFrame
    #: The ten nodes with the highest values.
    top: pd.DataFrame


def pagerank(
    data: Network | Layer,
    *,
    damping: float = 0.85,
    weighted: bool = False,
    coupling: float = 1.0,
    ordinal: bool = False,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> PageRank:
    """The share of its time that a random walker spends at each node.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    damping : float
        The chance of following a link. Otherwise, and from a dead end, the walker jumps to a copy
        chosen evenly.
    weighted : bool
        Use the links' weights.
    coupling : float
        The weight between two copies of a node, in the unit of the links' weights.
    ordinal : bool
        Couple each copy only to the node's next one in its family, by time, and to those of its own
        time. Where no layer has a time, to the next one in the order of the layers.

    Returns
    -------
    PageRank

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.pagerank(net, damping=0.9)
    >>> list(found.top.id[:3])
    ['ORD', 'DEN', 'DFW']
    """
    options = {"damping": damping, "weighted": weighted, "coupling": coupling, "ordinal": ordinal}
    return take(PageRank, _pagerank, chosen(data, layers), per_layer, name, **options)


@one_blas_thread
def _pagerank(
    flat: FlatNetwork, *, damping: float, weighted: bool, coupling: float, ordinal: bool
) -> Findings:
    check_number("damping", damping, least=0, below=1)
    supra = SupraOperator(flat, weighted, coupling, ordinal, centred=True)
    visits = supra.walks(ratio(damping, supra.strength, 0.0))
    return _ranking(flat, "pagerank", ratio(visits, visits.sum()))


class Eigenvector(Measure):
    """What `eigenvector` finds."""

    #: The largest eigenvalue, λ.
    eigenvalue: float
    #: The highest value.
    max_eigenvector: float
    #: `eigenvector`, as a vector of length 1.
    nodes: pd.DataFrame
    #: The ten nodes with the highest values.
    top: pd.DataFrame


def eigenvector(
    data: Network | Layer,
    *,
    weighted: bool = False,
    coupling: float = 1.0,
    ordinal: bool = False,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Eigenvector:
    """Centrality in proportion to that of the nodes that link to a node.

    It is the leading left eigenvector, so it is 0 outside the component that has the largest
    eigenvalue. Directed links that form no cycle are refused.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    weighted : bool
        Use the links' weights.
    coupling : float
        The weight between two copies of a node, in the unit of the links' weights.
    ordinal : bool
        Couple each copy only to the node's next one in its family, by time, and to those of its own
        time. Where no layer has a time, to the next one in the order of the layers.

    Returns
    -------
    Eigenvector

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.eigenvector(net, layers="WN")
    >>> round(found.eigenvalue, 2)
    28.89
    """
    options = {"weighted": weighted, "coupling": coupling, "ordinal": ordinal}
    return take(Eigenvector, _eigenvector, chosen(data, layers), per_layer, name, **options)


@one_blas_thread
def _eigenvector(flat: FlatNetwork, *, weighted: bool, coupling: float, ordinal: bool) -> Findings:
    supra = SupraOperator(flat, weighted, coupling, ordinal)
    value, vector = supra.leading()
    if not value and supra.strength.any():
        raise InputError(
            f"The links of {some(flat.names)} form no cycle, so eigenvector centrality is "
            "undefined. Use katz or pagerank."
        )
    sums = scaled(supra.copies.node_sums(vector))
    values = ratio(sums, np.linalg.norm(sums))
    return _ranking(flat, "eigenvector", values, eigenvalue=value * supra.unit)


class Katz(Measure):
    """What `katz` finds."""

    #: The one that was used.
    attenuation: float
    #: The highest value.
    max_katz: float
    #: `katz`, as a vector of length 1.
    nodes: pd.DataFrame
    #: The ten nodes with the highest values.
    top: pd.DataFrame


def katz(
    data: Network | Layer,
    *,
    attenuation: float | None = None,
    weighted: bool = False,
    coupling: float = 1.0,
    ordinal: bool = False,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Katz:
    """Katz centrality: the walks that end at a node, of which longer ones count less.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    attenuation : float, optional
        What each step multiplies a walk's count by. It must be below 1/λ, and is 0.85/λ by default.
    weighted : bool
        Use the links' weights.
    coupling : float
        The weight between two copies of a node, in the unit of the links' weights.
    ordinal : bool
        Couple each copy only to the node's next one in its family, by time, and to those of its own
        time. Where no layer has a time, to the next one in the order of the layers.

    Returns
    -------
    Katz

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.katz(net, layers="WN")
    >>> found.top.id[0]
    'DEN'
    """
    options = {
        "attenuation": attenuation,
        "weighted": weighted,
        "coupling": coupling,
        "ordinal": ordinal,
    }
    return take(Katz, _katz, chosen(data, layers), per_layer, name, **options)


@one_blas_thread
def _katz(
    flat: FlatNetwork, *, attenuation: float | None, weighted: bool, coupling: float, ordinal: bool
) -> Findings:
    supra = SupraOperator(flat, weighted, coupling, ordinal)
    value, _ = supra.leading()
    if attenuation is None:
        attenuation = _ATTENUATION / (value or supra.strength.max(initial=0) or 1) / supra.unit
    check_number("attenuation", attenuation, least=0, below=ratio(1, value * supra.unit, np.inf))
    walks = scaled(supra.walks(attenuation * supra.unit))
    return _ranking(flat, "katz", ratio(walks, np.linalg.norm(walks)), attenuation=attenuation)


def _ranking(flat: FlatNetwork, name: str, values: np.ndarray, **summary: float) -> Findings:
    summary[f"max_{name}"] = values[flat.member].max(initial=0)
    return Findings(summary, {name: flat.members_only(values)}, ranked_by=name)
