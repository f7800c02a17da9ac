"""The lint's check that includes point one way."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
from includes import include_errors

SOUND = {
    "apps/a.hpp": ["jobs/j.hpp", "analysis/n.hpp", "solvers/petsc/p.hpp", "core/c.hpp"],
    "jobs/j.hpp": ["solvers/tangent/t.hpp", "io/i.hpp"],
    "analysis/n.hpp": ["io/i.hpp"],
    "solvers/tangent/t.hpp": ["solvers/reference/deep/r.hpp"],
    "solvers/reference/deep/r.hpp": ["solvers/petsc/p.hpp"],
    "solvers/petsc/p.hpp": ["core/c.hpp"],
    "lib/study/s.hpp": ["io/i.hpp"],
    "lib/io/i.hpp": ["core/c.hpp"],
    "lib/core/c.hpp": [],
}


def errors_with(root, added):
    for name, headers in (SOUND | added).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    return include_errors(root)


def test_a_sound_tree_passes(tmp_path):
    assert errors_with(tmp_path, {}) == []


@pytest.mark.parametrize(
    ("source", "header", "message"),
    [
        ("jobs/x.cpp", "apps/a.hpp", "jobs/x.cpp: may not include apps/a.hpp"),
        ("jobs/x.cpp", "analysis/n.hpp", "may not include analysis/n.hpp"),
        ("analysis/x.cpp", "solvers/petsc/p.hpp", "may not include solvers/petsc/p.hpp"),
        ("lib/io/x.cpp", "../../jobs/j.hpp", "may not include jobs/j.hpp"),
        ("solvers/reference/x.cpp", "solvers/tangent/t.hpp", "may not include solvers/tangent"),
        ("solvers/other/x.cpp", "core/c.hpp", "must lie in one of solvers/"),
        ("lib/core/x.cpp", "study/s.hpp", "these folders include each other"),
    ],
)
def test_an_include_against_the_order_fails(tmp_path, source, header, message):
    (error,) = errors_with(tmp_path, {source: [header]})
    assert message in error
