"""The package as a guest in a process that has other work."""

import os
import signal
import subprocess
import sys
import threading

import h5py
import pytest
import residua
from conftest import MPIRUN, ONE_MACHINE
from libraries import DATA

SOLVE = """
problem = {"fields": ["u"], "domain": {"x": [0, 1]}, "equations": {"pde": "u_xx - u^3 + 1"},
           "boundary": [{"sides": ["x_min", "x_max"], "residual": "u"}]}
assert residua.solve(problem, cache=False)["u"].max() > 0.12
"""
FIRST = f"""
import ctypes, os, subprocess, torch
def state():
    environment = subprocess.run(["env"], capture_output=True).stdout
    return torch.get_num_threads(), torch.tensor(1e-39) * 1 > 0, environment
torch.set_num_threads(2)
before = state()
import residua
ctypes.CDLL("libmpi.so.40").MPI_Initialized(ctypes.byref(started := ctypes.c_int()))
assert not started.value and state() == before
{SOLVE}
residua.train(problem, steps=2, score=False)
residua.rank("{DATA / "reaction_diffusion.h5"}")
assert state() == before
from mpi4py import MPI
assert MPI.COMM_WORLD.allreduce(1) == 1
import h5py
(left_open := h5py.File("mine.h5", "w")).create_dataset("x", data=[1, 2], compression="lzf")
"""
LAST = f"""
import h5py
from mpi4py import MPI
import residua
if MPI.COMM_WORLD.rank == 1:
    exec({SOLVE!r})
    residua.rank("{DATA / "burgers.h5"}")
    h5py.File("mine.h5", "w").create_dataset("x", data=[1, 2], compression="lzf")
assert MPI.COMM_WORLD.allreduce(1) == 2
"""


@pytest.mark.parametrize(
    ("launcher", "script"), [([], FIRST), ([*MPIRUN, "-n", "2"], LAST)], ids=["first", "last"]
)
def test_beside_mpi4py_and_h5py_it_changes_nothing(launcher, script, tmp_path):
    done = subprocess.run(
        [*launcher, sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | ONE_MACHINE,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    with h5py.File(tmp_path / "mine.h5") as file:
        assert list(file["x"]) == [1, 2]


def test_a_file_that_h5py_has_open_can_be_read():
    with h5py.File(DATA / "burgers.h5") as file:
        ranking = residua.rank(DATA / "burgers.h5")
        assert ranking.names == list(file["candidates"])
    with h5py.File(DATA / "burgers.h5") as file:  # The ranking still holds it.
        assert len(ranking.scores) == len(file["inputs/initial"])


def test_other_threads_run_and_ctrl_c_stops_the_work(monkeypatch):
    class Notebook:
        __module__ = "ipykernel.iostream"
        text, has_written = "", threading.Event()

        def write(self, text):
            self.text += text
            if "training [" in text:
                self.has_written.set()

        def flush(self):
            pass

    def interrupt():
        notebook.has_written.wait()
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(sys, "stderr", notebook := Notebook())
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        residua.train("burgers", time=100, score=False)
    assert "\rtraining [" in notebook.text and notebook.text.endswith(" \r")
