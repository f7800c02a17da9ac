"""Train physics-informed networks, solve PDEs, and rank neural operators without the solution.

>>> run = residua.train("burgers", time=10)
>>> run.predict(t=0.5, x=np.linspace(-1, 1, 101))["u"]
"""

from pathlib import Path as _Path

# It loads LibTorch, which the native module shares.
import torch as _torch  # noqa: F401

from . import _native, torch
from .calibration import Calibration, calibrate
from .errors import InputError, ResiduaWarning, SolveError
from .ranking import Ranking, rank
from .results import load
from .solutions import Reference, Run, solve, train

__version__: str = _native.version
__all__ = [
    "Calibration",
    "InputError",
    "Ranking",
    "Reference",
    "ResiduaWarning",
    "Run",
    "SolveError",
    "calibrate",
    "load",
    "rank",
    "solve",
    "torch",
    "train",
]

_native.keep_shipped_files_in(_Path(__file__).parent)
