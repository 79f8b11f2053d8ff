"""Dynamic-EPS clustering with re-clustering (cherry paper, §5.1.1).

Departures: the median pairwise distance measures the photo rather than the spacing of neighbours,
so it is clamped to a range of fruit diameters; and Eq. 2 rewards dropping fruit as noise, so noise
is penalised. Where re-clustering parts a cluster, leftover fruit join the nearest part.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from punnet.core.settings.thinning import Clustering
from punnet.decision.thinning.density import Layout, Members
from punnet.decision.thinning.outlines import Floats

_MEDIAN_SAMPLE = 1_000
# Keeps a distance that is exactly EPS inside it at every image scale.
_SLACK = 1 + 1e-9


def find_clusters(layout: Layout, rules: Clustering) -> list[Members]:
    """Clusters of two or more fruit. The fruit in none of them are lone."""
    if len(layout.centres) < 2:
        return []
    reference = reference_eps(layout, rules)
    found = {f: _dbscan(layout.centres, f * reference, rules.min_samples) for f in rules.grid}
    factor = max(found, key=lambda f: round(eps_score(layout, found[f], f, rules), 6))
    return [
        part for one in found[factor] for part in _split(layout, one, factor * reference, rules)
    ]


def reference_eps(layout: Layout, rules: Clustering) -> float:
    sample = layout.centres[:: 1 + len(layout.centres) // _MEDIAN_SAMPLE]
    low, high = np.median(layout.diameters) * np.array(rules.reference)
    return float(np.clip(np.median(pdist(sample)) / 2, low, high))


def eps_score(layout: Layout, clusters: list[Members], factor: float, rules: Clustering) -> float:
    """Eq. 2, for the clusters found at `factor` times the reference EPS."""
    density = sum(map(layout.density, clusters)) / max(len(clusters), 1)
    noise = 1 - sum(map(len, clusters)) / len(layout.centres)
    gain = rules.density_weight * density + rules.count_weight * len(clusters)
    return gain - rules.eps_penalty * factor - rules.noise_penalty * noise


def gather(labelled: Iterable[tuple[int, int | str]]) -> list[Members]:
    """The groups of two or more among (fruit, label) pairs."""
    groups = defaultdict(list)
    for index, label in labelled:
        groups[label].append(index)
    return sorted(tuple(sorted(group)) for group in groups.values() if len(group) > 1)


def _split(layout: Layout, members: Members, eps: float, rules: Clustering) -> list[Members]:
    """A long or large cluster in parts, if it has any. Leftover fruit join the nearest part."""
    ordinary = len(members) <= rules.max_fruit
    if len(members) < 4 or (ordinary and layout.rectangle(members).aspect <= rules.max_aspect):
        return [members]
    centres = layout.centres[list(members)]
    parts = _dbscan(centres, eps * rules.split_eps, rules.min_samples)
    if len(parts) < 2:
        return [members]
    part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    nearest = KDTree(centres[np.concatenate(parts)]).query(centres)[1]
    return gather(zip(members, part_of[nearest].tolist(), strict=True))


def _dbscan(centres: Floats, eps: float, min_samples: int) -> list[Members]:
    """DBSCAN as the connected core points. scikit-learn's takes ten times as long at this size."""
    count = len(centres)
    pairs = KDTree(centres).query_pairs(eps * _SLACK, output_type="ndarray")
    core = np.bincount(pairs.ravel(), minlength=count) + 1 >= min_samples
    first, second = pairs[core[pairs].all(axis=1)].T
    links = csr_array((np.ones(len(first)), (first, second)), shape=(count, count))
    labels: NDArray[np.int32] = connected_components(links, directed=False)[1]
    for inner, outer in (pairs.T, pairs.T[::-1]):
        border = core[inner] & ~core[outer]
        labels[outer[border]] = labels[inner[border]]
    return gather(enumerate(labels.tolist()))
