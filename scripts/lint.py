"""Runs clang-format, clang-tidy, ruff and mypy over the project, or over the files named.

The direction of includes is checked over the whole project.
"""

import argparse
import hashlib
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import include_errors, included_by

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "lint"
FOLDERS = ["analysis", "apps", "examples", "jobs", "lib", "scripts", "solvers", "tests"]
CLANG = "clang++-22"


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


def clang_flags(command: str) -> list[str]:
    """The flags of a GCC compile command that describe the source, for Clang to use."""
    words = iter(shlex.split(command))
    # Conda's GCC searches the environment's headers unasked.
    flags = ["-isystem", str(Path(sys.prefix) / "include")]
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-D", "-I", "-std=", "-fopenmp")):
            flags.append(word)
    return flags


class Tidy:
    """clang-tidy on the build's units, with ATen precompiled. A unit that passed is skipped."""

    def __init__(self) -> None:
        entries = json.loads((ROOT / "build" / "compile_commands.json").read_text())
        self.flags = {Path(e["file"]).resolve(): clang_flags(e["command"]) for e in entries}
        header = next(path for path in self.flags if path.name == "cmake_pch.hxx.cxx")
        base = [*self.flags[header], "-w", "-x", "c++-header", str(header.with_suffix(""))]
        self.setup = (ROOT / ".clang-tidy").read_bytes() + sys.prefix.encode()
        key = hashlib.sha256(self.setup + header.with_suffix("").read_bytes()).hexdigest()
        self.precompiled = WORK / f"{key}.pch"
        if not self.precompiled.exists():
            WORK.mkdir(exist_ok=True)
            stable = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
            subprocess.run([CLANG, *stable, *base, "-o", self.precompiled], check=True)

    def fingerprint(self, source: Path) -> str:
        """A digest of the source, its flags and the project's headers that it includes."""
        digest = hashlib.sha256(self.setup + " ".join(self.flags[source]).encode())
        seen = [source]
        for path in seen:
            digest.update(path.read_bytes())
            seen += [included for included in included_by(path, ROOT) if included not in seen]
        return digest.hexdigest()

    def units_of(self, sources: list[Path]) -> list[Path]:
        """Most sources are compiled in one unit with the rest of their folder."""
        folders = [unit for unit in self.flags if unit.parent.name == "Unity"]
        unit_of = {source: unit for unit in folders for source in included_by(unit, ROOT)}
        return list(dict.fromkeys(unit_of.get(source, source) for source in sources))

    def passes(self, source: Path) -> bool:
        if source not in self.flags:
            print(f"{source}: belongs to no target", flush=True)
            return False
        stamp = WORK / self.fingerprint(source)
        if stamp.exists():
            return True
        flags = [*self.flags[source], "-w", "-include-pch", str(self.precompiled)]
        done = subprocess.run(
            ["clang-tidy", "--quiet", source, "--", *flags], capture_output=True, text=True
        )
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout + done.stderr, flush=True)
        return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--fix-format", action="store_true")
    options = parser.parse_args()

    paths = [path.resolve() for path in options.paths] or [ROOT / name for name in FOLDERS]
    files = sorted(f for path in paths for f in (path.rglob("*") if path.is_dir() else [path]))
    cpp = [file for file in files if file.suffix in (".cpp", ".cu", ".hpp")]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    if options.fix_format:
        formatted = succeeds("clang-format", "-i", *cpp) and succeeds("ruff", "format", *python)
        return 0 if formatted else 1

    passed = {}
    if python:
        passed["ruff"] = succeeds("ruff", "check", "--quiet", *python)
        passed["ruff format"] = succeeds("ruff", "format", "--check", "--quiet", *python)
    if typed := [file for file in python if not file.is_relative_to(ROOT / "tests")]:
        passed["mypy"] = succeeds("mypy", *typed)
    if cpp:
        errors = include_errors(ROOT)
        print(*errors, sep="\n", end="\n" if errors else "", flush=True)
        passed["includes"] = not errors
        passed["clang-format"] = succeeds("clang-format", "--dry-run", "--Werror", *cpp)
        tidy = Tidy()
        units = tidy.units_of([file for file in cpp if file.suffix == ".cpp"])
        with ThreadPoolExecutor(options.jobs) as pool:
            passed["clang-tidy"] = all(list(pool.map(tidy.passes, units)))
    for tool, clean in passed.items():
        print(f"{tool}: {'clean' if clean else 'FAILED'}")
    return 0 if all(passed.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
