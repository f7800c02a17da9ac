"""How well scores order a library's models, and how far `decided` may be believed."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from rows import Row

CLEAR = 1.5  # The ratio of losses beyond which a pair is clear.


def final_frames(row: Row, library: h5py.File) -> list[np.ndarray]:
    return [model[:, -1] if row.duration else model[()] for model in library["candidates"].values()]


def squared_distances(row: Row, fields: np.ndarray, models: list[np.ndarray]) -> np.ndarray:
    """Shape: [case, model]."""
    weights = row.grid.weights().astype(fields.dtype).ravel()
    weights = weights.repeat(fields[0].size // weights.size)
    return np.stack([np.square(y - fields).reshape(len(y), -1) @ weights for y in models], 1)


def gaps(scores: np.ndarray) -> np.ndarray:
    """Shape: [case, pair]."""
    i, j = np.triu_indices(scores.shape[1], 1)
    return scores[:, i] - scores[:, j]


def in_order(scores: np.ndarray, losses: np.ndarray) -> np.ndarray:
    return np.sign(gaps(scores)) == np.sign(gaps(losses))


@dataclass(frozen=True)
class Verdict:
    """Counts of pairs, and for each case `proxy_error` over the proxy's true error."""

    pairs: int
    right: int
    decided: int
    decided_wrong: int
    clear: int
    clear_decided: int
    error_ratios: np.ndarray


def judge(row: Row, library_path: Path, ranking_path: Path) -> Verdict:
    with h5py.File(library_path) as library, h5py.File(ranking_path) as ranking:
        truth = library["truth"][()].astype(float)
        losses = squared_distances(row, truth, final_frames(row, library))
        right = in_order(ranking["scores"][()], losses)
        errors = np.sqrt(squared_distances(row, truth, [ranking["proxy"][()]])[:, 0])
        # Under --anchor nothing is decided or estimated.
        i, j = np.triu_indices(losses.shape[1], 1)
        decided = ranking["decided"][()][:, i, j] > 0 if "decided" in ranking else right & False
        estimates = ranking["proxy_error"][()] if "proxy_error" in ranking else 0
    clear = np.abs(gaps(np.log(losses))) > np.log(CLEAR)
    counts = (right, decided, decided & ~right, clear, clear & decided)
    return Verdict(right.size, *(int(flags.sum()) for flags in counts), estimates / errors)
