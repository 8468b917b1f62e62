"""Represent lanes and footpaths alike, as a directed graph of points about a metre apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array


def adjacency(edges: np.ndarray, size: int) -> csr_array:
    """Return a sparse matrix that is true at (from, to) for each of ``edges`` (E, 2)."""
    return csr_array((np.ones(len(edges), bool), tuple(edges.T.astype(np.int32))), shape=(size, size))


def chain(numbers: np.ndarray) -> np.ndarray:
    """Return the edges (N - 1, 2) from each point to the next."""
    return np.column_stack([numbers[:-1], numbers[1:]])


@dataclass(frozen=True)
class PathGraph:
    centre_m: np.ndarray
    """The points (P, 3)."""
    edges: np.ndarray
    """(E, 2): the numbers of the points that each edge runs from and to."""
    limit_m_s: np.ndarray
    """(P,): the speed limit."""
    keep_clear: np.ndarray
    """bool (P,): whether a point is in a junction or on a crossing, where nobody may stop."""
    preference: np.ndarray
    """(P, 3): for each group of actors, the odds of going this way at a fork. At 0, the way is barred."""

    def __len__(self) -> int:
        return len(self.centre_m)

    def joined(self, other: "PathGraph") -> "PathGraph":
        return PathGraph(
            np.concatenate([self.centre_m, other.centre_m]),
            np.concatenate([self.edges, other.edges + len(self)]),
            np.concatenate([self.limit_m_s, other.limit_m_s]),
            np.concatenate([self.keep_clear, other.keep_clear]),
            np.concatenate([self.preference, other.preference]),
        )

    @cached_property
    def graph(self) -> csr_array:
        return adjacency(self.edges, len(self))

    @cached_property
    def ahead(self) -> np.ndarray:
        """(P,): the next point along the first edge listed, or the point itself at a dead end."""
        return self._neighbour(*self.edges.T)

    @cached_property
    def behind(self) -> np.ndarray:
        return self._neighbour(*self.edges.T[::-1])

    @cached_property
    def spacing_m(self) -> np.ndarray:
        """(P,): the distance to the point ahead."""
        return np.linalg.norm(self.centre_m[self.ahead] - self.centre_m, axis=1)

    @cached_property
    def yaw(self) -> np.ndarray:
        along = self.centre_m[self.ahead] - self.centre_m[self.behind]
        return np.arctan2(along[:, 1], along[:, 0])

    @cached_property
    def bend_per_m(self) -> np.ndarray:
        """(P,): unsigned curvature, over two points each way."""
        front, back = self.ahead[self.ahead], self.behind[self.behind]
        turned = np.abs(np.angle(np.exp(1j * (self.yaw[front] - self.yaw[back]))))
        return turned / np.maximum(np.linalg.norm(self.centre_m[front] - self.centre_m[back], axis=1), 1.0)

    def seen_from(self, point: int) -> np.ndarray:
        """Return how many metres each point is ahead of ``point`` (real) and to its left (imaginary): complex (P,)."""
        return (self.centre_m - self.centre_m[point])[:, :2] @ [1, 1j] * np.exp(-1j * self.yaw[point])

    def spread(self, values: np.ndarray, hops: int) -> np.ndarray:
        """Return the largest of ``values`` (P,) within ``hops`` edges ahead of or behind each point."""
        result = values
        for near, far in (self.edges.T, self.edges.T[::-1]):
            reached = values.astype(float)
            for _ in range(hops):
                np.maximum.at(reached, near, reached[far])
            result = np.maximum(result, reached)
        return result.astype(values.dtype)

    def _neighbour(self, of: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        result = np.arange(len(self))
        points, first = np.unique(of, return_index=True)
        result[points] = neighbours[first]
        return result
