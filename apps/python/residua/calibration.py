"""Fitting what a data set leaves unsaid."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._convert import Array, FilePath, Problem, stream, tensor
from ._request import Axes, request_for, require_mapping
from .errors import refusal


class Calibration:
    """A data set's conventions and numbers, for `rank(calibration=...)`.

    Attributes:
        values: Each number and convention by name, such as "duration" or "inputs.viscosity".
        misfit: The examples' relative RMS distance from the equation's solution.
        discrepancy: The same with an allowance for their spread, which a ranking heeds.
        verdict: "good", "rough" or "wrong".
        summary: All that `residua calibrate --json` prints.
    """

    def __init__(self, native: _native.Calibrated) -> None:
        self._native = native
        self.summary: dict[str, Any] = native.summary
        self.values: dict[str, Any] = {k: v["value"] for k, v in self.summary["values"].items()}
        self.misfit: float = self.summary["misfit"]
        self.discrepancy: float = self.summary["discrepancy"]
        self.verdict: str = self.summary["verdict"]

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes the TOML file that `rank` and `residua library --calibration` read."""
        self._native.save(path, force)

    def __repr__(self) -> str:
        return f"Calibration\n{self._native.report.rstrip()}"


def calibrate(
    physics: Problem,
    *,
    inputs: Mapping[str, Array],
    truth: Array,
    cases: range | None = None,
    fix: Sequence[str] = (),
    axes: Axes = None,
    initial_frame: int | None = 0,
    progress: bool = True,
    **attributes: Any,
) -> Calibration:
    """Fits masks, scales, missing coefficients and conventions to solved examples.

    Args:
        physics: As for `rank`, and so are `inputs`, `axes`, `initial_frame` and `progress`.
        truth: The examples' solutions, stored like the models' predictions.
        cases: The examples to use, as `range(20)`. By default the first ten.
        fix: The names of values to keep in any case, as "duration" or "inputs.viscosity".
        attributes: What you know. It is kept unless the examples contradict it.
    """
    require_mapping(inputs, "inputs", '{"diffusion": a}')
    solutions = {"truth": tensor(truth, "truth")}
    request = request_for(physics, inputs, solutions, axes, initial_frame, attributes)
    if cases is not None:
        if not isinstance(cases, range) or cases.step != 1 or cases.start < 0 or not cases:
            raise refusal(f"`cases` is {cases}", "give consecutive cases, as range(0, 20)")
        request.choose_cases(cases.start, len(cases))
    fixed = [fix] if isinstance(fix, str) else list(fix)
    return Calibration(_native.calibrate(request, fixed, stream(progress)))
