"""PINNacle's 22 cases. Where its own solution is at hand, that scores the run."""

import json
from pathlib import Path

from case import Case

HERE = Path(__file__).resolve().parent
PUBLIC = HERE.parents[4] / "shared" / "data" / "pinnacle"
SOLUTIONS = {
    "burgers-1d": "burgers1d.dat",
    "flow-cavity": "lid_driven_a4.dat",
    "flow-step": "ns_0_obstacle.dat",
    "poisson-boltzmann": "poisson_boltzmann2d.dat",
    "poisson-holes": "poisson1_cg_data.dat",
}


def case_of(problem: Path) -> Case:
    if problem.stem in SOLUTIONS and (solution := PUBLIC / SOLUTIONS[problem.stem]).exists():
        return Case(problem, settings=[f"reference.file={json.dumps(str(solution))}"])
    return Case(problem)


CASES = [case_of(problem) for problem in sorted(HERE.glob("*.toml"))]
