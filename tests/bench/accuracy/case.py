"""One problem of the accuracy benchmark, with what only the scoring may know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Case:
    problem: str | Path  # A shipped name, or a file.
    settings: Sequence[str] = ()  # For --set.
    baseline_settings: Sequence[str] = ()  # For --set, with SOAP and the polish alone.
    truth: Callable[[], dict] | None = None  # The datasets of a reference file.
    parameters: dict[str, float] = field(default_factory=dict)  # True values of the learned ones.

    @property
    def name(self):
        return Path(self.problem).stem
