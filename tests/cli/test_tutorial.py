"""Runs docs/tutorial.md as it is written."""

import csv
import os
import re
import subprocess

import h5py
from conftest import BIN, ONE_MACHINE, ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_the_tutorial_leads_to_a_trained_plotted_and_ranked_result(residua, tmp_path):
    (problem,) = blocks("toml")
    (tmp_path / re.search(r"Save this as `(.*?)`", PAGE)[1]).write_text(problem)
    shell = {"PATH": f"{BIN}:{os.environ['PATH']}", "RESIDUA_CACHE": str(residua.cache)}
    done = subprocess.run(
        ["sh", "-ec", "".join(blocks("sh"))],
        cwd=tmp_path,
        env=os.environ | ONE_MACHINE | shell,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "warning" not in done.stderr, done.stdout + done.stderr

    for figure in re.findall(r"`(\w+\.png)`", PAGE):
        assert (tmp_path / figure).read_bytes().startswith(b"\x89PNG")
    with (tmp_path / "values.csv").open() as values:
        assert [0 < float(row["u"]) < 1 for row in csv.DictReader(values)] == [True, True]
    with h5py.File(tmp_path / "best.h5") as run, h5py.File(tmp_path / "ranking.h5") as ranking:
        assert run["rel_l2"][()] < 1e-4
        assert ranking["candidate_names"].asstr()[ranking["panel/winner"][()]] == "best"
