"""Ranking models without the solution."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from . import _figures, _native
from ._convert import Array, FilePath, Floats, Problem, plain, stream, tensor
from ._models import Model, predictions
from ._request import Axes, InitialFrame, request_for, require_mapping
from .calibration import Calibration
from .errors import refusal, warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LISTED = 12


class Ranking:
    """N models in C cases.

    Attributes:
        names: The models in sorted order, which is that of every model axis.
        scores: Estimates of their squared L2 errors, NaN where there is none. Shape: [C, N].
        winner: The index of each case's best model, or -1 if the case failed. Shape: [C].
        decided: Where the order of two models stands. None with an anchor. Shape: [C, N, N].
        proxy: The estimate of each solution, in the equation's units. Shape: [C, ...].
        proxy_error: Its estimated L2 error. None with an anchor. Shape: [C].
        order: The names, from the least mean score up.
        failures: For each case, why it has no scores, or "".
        datasets: Every array of a ranking's file, by its name there.
        settings: The physics and the options, with their defaults.
    """

    def __init__(
        self,
        source: _native.Ranked | Path,
        inputs: Mapping[str, Array] | None = None,
        axes: str = "",
        batch: int = 16,
    ) -> None:
        parts = _native.read_ranking(source) if isinstance(source, Path) else source.parts()
        self._source, self._inputs, self._axes, self._batch = source, inputs or {}, axes, batch
        self.settings, self.names, tensors, self.failures = parts
        self._standings = _native.standings(tensors["scores"])
        self.datasets: dict[str, NDArray[Any]] = {name: t.numpy() for name, t in tensors.items()}
        for values in self.datasets.values():
            values.flags.writeable = False  # `score` and `save` read the same memory.
        self.scores: Floats = self.datasets["scores"]
        self.winner: NDArray[np.int64] = self.datasets["winner"]
        self.proxy: Floats = self.datasets["proxy"]
        self.proxy_error: Floats | None = self.datasets.get("proxy_error")
        self.decided: NDArray[np.bool_] | None = (
            self.datasets["decided"] != 0 if "decided" in self.datasets else None
        )
        self.order: list[str] = [self.names[index] for index, _, _ in self._standings]

    def score(self, model: Model, *, axes: str | None = None) -> Floats:
        """Each case's score for one more model, with no new solve. Shape: [C].

        `model` is its predictions or a callable, as for `rank`. A warning says when it comes too
        near the proxy for that to judge it.
        """
        if isinstance(self._source, Path):
            raise refusal("a ranking's file does not hold its inputs", "score on a new `rank`")
        values = predictions(model, "model", self._inputs, self._batch)
        scores: Floats = self._source.score("model", values, axes or self._axes).numpy()
        if self.proxy_error is not None and np.mean(scores < self.proxy_error**2) > 0.5:
            warn(
                "in most cases this model is nearer to the proxy than the proxy's estimated error, "
                "so its score is uncertain\n  fix: rank again, with it among the models"
            )
        return scores

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes the file of `residua rank`. Only `force` replaces what residua did not write."""
        if isinstance(self._source, Path):
            raise refusal(f"this ranking was read from {self._source}", "copy that file")
        self._source.save(path, force)

    def plot(self) -> "Figure":
        """The figure of `residua plot`."""

        def save(path: Path) -> None:
            if isinstance(self._source, Path):
                shutil.copyfile(self._source, path)
            else:
                self.save(path)

        return _figures.draw(self.settings["physics"], save, _native.write_empty_scene)

    def __repr__(self) -> str:
        cases = len(self.scores)
        lines = [
            f"Ranking of {len(self.names)} models in {cases} cases of {self.settings['physics']}"
        ]
        if self.decided is not None:
            scored = np.isfinite(self.scores).sum(1)
            pairs, winners = (
                (scored * (scored - 1)).sum() // 2,
                self.datasets["decided_winner"] >= 0,
            )
            lines.append(
                f"Decided: the order of {self.decided.sum() // 2} of {pairs} pairs, "
                f"and the winner in {winners.sum()} of {cases} cases"
            )
        lines.append(f"{'place':>5}  {'wins':>6}  {'mean score':>10}  model")
        for place, (index, wins, mean) in enumerate(self._standings[:MOST_LISTED], 1):
            lines.append(f"{place:>5}  {wins:>6}  {mean:>10.3e}  {self.names[index]}")
        return "\n".join(lines + ["  ..."] * (len(self.names) > MOST_LISTED))


def rank(
    physics: Problem,
    *,
    inputs: Mapping[str, Array] | None = None,
    models: Mapping[str, Model] | None = None,
    calibration: Calibration | FilePath | None = None,
    axes: Axes = None,
    initial_frame: InitialFrame = 0,
    final_frame: bool = False,
    batch: int = 16,
    truth: Array | None = None,
    anchor: str | None = None,
    refine: bool = False,
    certify: bool = False,
    baselines: bool = False,
    objectives: bool = False,
    device: str | torch.device = "auto",
    progress: bool = True,
    **attributes: Any,
) -> Ranking:
    """Tells which model is nearest to the solution in each case, without knowing the solution.

    Args:
        physics: A built-in one such as "darcy", or a problem as for `train`. Without `models`, the
            path of a library.
        inputs: By name, arrays with the cases first, or numbers for all cases.
        models: By name, predictions or callables. A callable gets `batch` cases of the inputs that
            its arguments name, and for any other the next input, arrays first. They come as you
            gave them, or for a `torch.nn.Module` as tensors of its type and device.
        calibration: The result of `calibrate`, or its file.
        axes: The stored order, as "case,field,x,time", of all models, or by model and input.
        initial_frame: The frame that stands for `initial`, or None if the frames begin after it.
        final_frame: Whether to keep only the models' last frames.
        truth: Solutions that add `truth/loss` to the datasets, and change no score.
        anchor: "mean" or "medoid" for the paper's one step. It and the next four are the flags of
            `residua rank`.
        progress: Whether notes and progress go to `sys.stderr`.
        attributes: Those of the physics, as `length=1, duration=0.5`.
    """
    source: _native.Request | Path
    if models is None and isinstance(physics, str | os.PathLike) and os.path.isfile(physics):
        arranges = axes or final_frame or initial_frame != 0
        if inputs or calibration or attributes or arranges:
            remedy = "give `models` too, or only the library"
            raise refusal("a library holds its own inputs, axes and attributes", remedy)
        source = Path(physics)
    else:
        require_mapping(models, "models", '{"fno": predictions}')
        require_mapping(inputs := {} if inputs is None else inputs, "inputs", '{"diffusion": a}')
        if not models:
            raise refusal("`models` is empty", "give at least one")
        found = {str(k): predictions(model, k, inputs, batch) for k, model in models.items()}
        source = request_for(physics, inputs, found, axes, initial_frame, attributes)
        source.final_frame = final_frame
        if isinstance(calibration, Calibration):
            source.use_calibration(calibration._native)
        elif calibration is not None:
            source.use_calibration(calibration)
    flags = {"refine": refine, "certify": certify, "baselines": baselines, "objectives": objectives}
    known = None if truth is None else tensor(truth, "truth")
    ranked = _native.rank(
        source, plain(flags | {"anchor": anchor}), known, str(device), stream(progress)
    )
    return Ranking(ranked, inputs, axes if isinstance(axes, str) else "", batch)
