"""Runs the manual's four worked examples as they are written."""

import csv
import os
import re
import subprocess

import h5py
import pytest
from conftest import BIN, ONE_MACHINE, ROOT, Program


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def without_numbers(text):
    """The digits depend on the processor, and the columns' widths on the digits."""
    return " ".join(re.sub(r"\d+(\.\d+)?(e[-+]\d+)?", "N", text).split())


def follow(name, folder):
    """Saves a page's files, runs its commands, and compares what it shows with what they gave."""
    page = (ROOT / "docs" / name).read_text()
    for file, text in re.findall(r"Save\sthis\sas\s`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (folder / file).write_text(text)
    shell = {"PATH": f"{BIN}:{os.environ['PATH']}", "RESIDUA_CACHE": str(Program(folder).cache)}
    done = subprocess.run(
        ["sh", "-ec", "".join(blocks(page, "sh"))],
        cwd=folder,
        env=os.environ | ONE_MACHINE | shell,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "warning" not in done.stderr, done.stdout + done.stderr

    shown = [line for line in "".join(blocks(page, "text")).splitlines() if line != "..."]
    printed = {without_numbers(line) for line in done.stdout.splitlines()}
    assert shown and [line for line in shown if without_numbers(line) not in printed] == []
    (figure,) = re.findall(r"`(\S+\.png)`", page)
    assert (folder / figure).read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    """The folder of the first example, on which two others build."""
    folder = tmp_path_factory.mktemp("manual")
    follow("solving.md", folder)
    return folder


def test_solving_an_equation(solved):
    with h5py.File(solved / "slab.h5") as run:
        assert run["rel_l2"][()] < 1e-4
    with (solved / "values.csv").open() as values:
        found = [float(row["u"]) for row in csv.DictReader(values)]
    assert found == pytest.approx([0.5558, 0.3956], abs=1e-4)


def test_fitting_parameters(tmp_path):
    follow("fitting.md", tmp_path)
    with h5py.File(tmp_path / "pendulum.h5") as run:
        assert run["parameters/length"][()] == pytest.approx(0.8, rel=0.01)
        assert run["parameters/damping"][()] == pytest.approx(0.4, rel=0.02)


def test_ranking_models(solved):
    (solved / "tests").symlink_to(ROOT / "tests")
    follow("ranking.md", solved)
    with h5py.File(solved / "ranking.h5") as ranking:
        assert list(ranking["winner"]) == list(ranking["truth/winner"])
    with h5py.File(solved / "standings.h5") as ranking:
        assert ranking["candidate_names"].asstr()[ranking["panel/winner"][()]] == "best"


def test_running_a_study(solved):
    follow("studies.md", solved)
    with (solved / "results/report/runs.csv").open() as runs:
        assert [run["status"] for run in csv.DictReader(runs)] == ["done"] * 10
