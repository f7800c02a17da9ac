"""Runs the built program as a user would."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("RESIDUA_BIN", ROOT / "build" / "bin"))
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
ONE_MACHINE = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm",
    "OMP_NUM_THREADS": "1",
    "UCX_MEM_MMAP_HOOK_MODE": "none",  # The hooks take half of the program's start-up.
}
CACHES = tempfile.TemporaryDirectory(prefix="residua caches ")


class Program:
    """`residua`, run in one folder, with a cache of its own elsewhere."""

    def __init__(self, folder, program=BIN / "residua"):
        self.folder = folder
        self.program = program
        self.cache = Path(tempfile.mkdtemp(dir=CACHES.name))

    def __call__(self, *words, code=0, ranks=None):
        launcher = [*MPIRUN, "-n", str(ranks)] if ranks else []
        done = subprocess.run(
            [*launcher, self.program, *map(str, words)],
            cwd=self.folder,
            env=os.environ | ONE_MACHINE | {"RESIDUA_CACHE": str(self.cache)},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def studies(self, *folders):
        """What `analyze` finds. Its figures take seconds, so none is drawn."""
        return self.json("analyze", *folders, "--no-figures")["studies"]

    def report(self, *folders):
        """The same as text."""
        return self("analyze", *folders, "--no-figures").stdout

    def refusal(self, *words):
        """The message with which bad input is refused."""
        message = self(*words, code=2).stderr
        assert "error: " in message and "fix: " in message
        return message


@pytest.fixture
def residua(tmp_path):
    return Program(tmp_path)
