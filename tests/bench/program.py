"""Runs the built program for a benchmark."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(shutil.which("residua") or ROOT / "build" / "bin" / "residua")
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


@dataclass
class Done:
    result: dict
    errors: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def settings(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def residua(*words, ranks=1, variables=None):
    """One command with --json. Exit code 1, as for a run that falls short, is no failure."""
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, PROGRAM, *map(str, words), "--json"]
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            command, stdout=out, stderr=errors, env=os.environ | (variables or {})
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        text, complaints = out.read(), errors.read()
    if child.returncode not in (0, 1) or not text:
        raise SystemExit(f"residua {' '.join(map(str, words))} failed:\n{complaints}")
    return Done(
        json.loads(text),
        complaints,
        seconds,
        usage.ru_utime + usage.ru_stime,
        1024 * usage.ru_maxrss,
    )


def print_row(*cells):
    print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |")
