"""What the package raises, and how it warns."""

import os
import sys
import warnings
from types import FrameType


class InputError(ValueError):
    """Bad input. The message is the command's, with the place, the cause and a remedy."""


class SolveError(RuntimeError):
    """A solve that did not converge, or that blew up."""


class ResiduaWarning(UserWarning):
    """A result that may be wrong, or an input that may be a mistake."""


def refusal(cause: str, remedy: str) -> InputError:
    return InputError(f"{cause}\n  fix: {remedy}")


def warn(message: str) -> None:
    """Names the first line outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ResiduaWarning, stacklevel=level)
