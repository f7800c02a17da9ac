"""Checks that includes point one way, from the commands down to the libraries."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# What each top folder may include, beside itself.
BENEATH = {
    "apps": {"jobs", "analysis", "solvers", "lib"},
    "jobs": {"solvers", "lib"},
    "analysis": {"lib"},
    "solvers": {"lib"},
    "lib": set[str](),
}
# A folder of solvers/ may include itself and those before it.
SOLVERS = ["petsc", "discretization", "integrators", "reference", "certificate", "tangent"]
SOURCES = (".cpp", ".cu", ".hpp")


def included_by(path: Path, root: Path) -> list[Path]:
    """The project's files that one of them includes."""
    names = re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.MULTILINE)
    places = [base / name for name in names for base in (root, root / "lib", path.parent)]
    return [place.resolve() for place in places if place.is_file()]


def may_include(source: Path, header: Path) -> bool:
    """Both are relative to the root. The folders of lib/ have no fixed order."""
    top, folder = source.parts[:2]
    if header.parts[0] != top:
        return header.parts[0] in BENEATH[top]
    if top != "solvers" or folder not in SOLVERS:
        return True
    return header.parts[1] in SOLVERS[: SOLVERS.index(folder) + 1]


def include_errors(root: Path) -> list[str]:
    """A line for each include that points the wrong way, and for a cycle in lib/."""
    root = root.resolve()
    errors = []
    libraries: TopologicalSorter[str] = TopologicalSorter()
    for path in sorted(f for top in BENEATH for f in (root / top).rglob("*")):
        if path.suffix not in SOURCES:
            continue
        source = path.relative_to(root)
        if source.parts[0] == "solvers" and source.parts[1] not in SOLVERS:
            errors.append(f"{source}: must lie in one of solvers/{{{', '.join(SOLVERS)}}}")
        for included in included_by(path, root):
            if not included.is_relative_to(root):
                continue
            header = included.relative_to(root)
            if not may_include(source, header):
                errors.append(f"{source}: may not include {header}")
            elif source.parts[0] == "lib" and header.parts[1] != source.parts[1]:
                libraries.add(source.parts[1], header.parts[1])
    try:
        libraries.prepare()
    except CycleError as cycle:
        errors.append("lib: these folders include each other: " + " <- ".join(cycle.args[1]))
    return errors
