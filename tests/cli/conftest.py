"""Runs the built program as a user would."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("RESIDUA_BIN", ROOT / "build" / "bin"))
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
ONE_MACHINE = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "OMP_NUM_THREADS": "1"}


class Program:
    """`residua`, run in one folder."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, code=0, ranks=None):
        launcher = [*MPIRUN, "-n", str(ranks)] if ranks else []
        done = subprocess.run(
            [*launcher, BIN / "residua", *map(str, words)],
            cwd=self.folder,
            env=os.environ | ONE_MACHINE,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def refusal(self, *words):
        """The message with which bad input is refused."""
        message = self(*words, code=2).stderr
        assert "error: " in message and "fix: " in message
        return message


@pytest.fixture
def residua(tmp_path):
    return Program(tmp_path)
