"""`decided` on subsampled fine solutions: a small part of `./run bench ranking`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from libraries import RANK

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench" / "ranking"))

from orders import judge
from rows import ROWS
from synthetic import write_library

# Cells, the truth's fineness, inputs, and the least shares of pairs in order and of clear pairs
# decided. Where few are decided, it takes more inputs to measure one fault in 200.
SMALL = {
    "burgers": (128, 8, 8, 0.99, 0.95),
    "burgers_rough": (32, 32, 64, 0.8, 0.25),
    "darcy_32": (31, 4, 8, 0.9, 0.5),
    "reaction_diffusion_128": (24, 4, 8, 0.98, 0.95),
    "compressible_1d": (64, 5, 8, 0.9, 0.5),
    "shallow_water": (64, 8, 8, 0.9, 0.5),
}


@pytest.mark.parametrize("name", SMALL)
def test_decided_pairs_are_right_and_clear_ones_are_decided(residua, tmp_path, name):
    cells, fineness, solved, right, decided = SMALL[name]
    (row,) = (each for each in ROWS if each.name == name)
    grid = row.grid.with_cells(cells)
    row = replace(row, grid=grid, fineness=fineness, solved=solved, cases=3 * solved)
    write_library(np.fft, row, tmp_path / "library.h5")
    residua(*RANK)
    verdict = judge(row, tmp_path / "library.h5", tmp_path / "ranking.h5")
    assert verdict.right >= right * verdict.pairs
    assert verdict.decided_wrong <= verdict.decided / 200
    assert verdict.clear_decided >= decided * verdict.clear
    assert 0.5 < np.median(verdict.error_ratios) < 20
