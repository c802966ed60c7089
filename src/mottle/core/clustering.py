"""Weighted k-means, for the few thousand points that stand for an image."""

import numpy as np

_ITERATIONS = 40
_SEEDS_TRIED = 4  # with many clusters, one draw by squared distance often lands badly


def k_means(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator, restarts: int = 8
) -> np.ndarray:
    """The centres, (count, feature), of the best of several runs of greedy k-means++ on `points`, (n, feature).

    All the runs advance in one array. On a histogram that takes a millisecond, where importing scikit-learn takes a
    second.
    """
    centres, nearest = np.empty((restarts, count, points.shape[1])), np.full((restarts, len(points)), 1e12)
    for index in range(count):
        seeds = (np.log(weights * nearest + 1e-300) + rng.gumbel(size=(_SEEDS_TRIED, *nearest.shape))).argmax(-1)
        trials = np.minimum(nearest, squared_distances(points[seeds], points))
        best = (trials @ weights).argmin(0), np.arange(restarts)
        centres[:, index], nearest = points[seeds[best]], trials[best]
    for _ in range(_ITERATIONS):
        distances, before = squared_distances(centres, points), centres
        members = (distances.argmin(1)[:, None] == np.arange(count)[:, None]) * weights
        centres = (members @ points + 1e-12 * centres) / (members.sum(-1, keepdims=True) + 1e-12)
        if np.allclose(centres, before):
            break
    return centres[(distances.min(1) @ weights).argmin()]


def squared_distances(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From centres, (..., feature), to points, (n, feature): (..., n)."""
    squares = np.square(centres).sum(-1)[..., None] + np.square(points).sum(-1)
    return np.maximum(squares - 2 * centres @ points.T, 0)


def most_probable(scores: np.ndarray) -> np.ndarray:
    """The index, as uint8, of the greatest along the first axis: several times quicker than `argmax` over planes."""
    labels, best = np.zeros(scores.shape[1:], np.uint8), scores[0]
    for index, score in enumerate(scores[1:], 1):
        np.maximum(labels, (score > best) * np.uint8(index), out=labels)
        best = np.maximum(best, score) if index + 1 < len(scores) else best
    return labels


def one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    """(K, *shape) float32: 1 where a site has the row's label."""
    return (labels == np.arange(classes, dtype=labels.dtype).reshape(-1, *[1] * labels.ndim)).astype(np.float32)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from log weights along the first axis, with one temporary where SciPy's has three."""
    weights = scores - scores.max(0)
    np.exp(weights, out=weights)
    weights /= weights.sum(0)
    return weights
