"""Opening result files."""

from pathlib import Path

from . import _native
from ._convert import FilePath
from .errors import refusal
from .ranking import Ranking
from .solutions import Reference, Run


def load(path: FilePath) -> Run | Reference | Ranking:
    """A training run, a reference or a ranking, as `save` or the command wrote it."""
    kind = _native.kind_of(path)
    if kind == "training":
        return Run(_native.read_trained(path), Path(path).name)
    if kind == "reference":
        return Reference(_native.read_solved(path), Path(path).name)
    if kind == "ranking":
        return Ranking(Path(path).absolute())
    raise refusal(f"{path}: holds a {kind} result", "read it with h5py")
