"""PINNacle's 22 cases."""

from pathlib import Path

from case import Case

CASES = [Case(problem) for problem in sorted(Path(__file__).parent.glob("*.toml"))]
