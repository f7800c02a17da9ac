"""Files as people really save them, each with many habits at once.

tests/lib/io has the habits one by one, and the refusals."""

import h5py
import numpy as np
from conftest import ROOT

PROBLEM = """fields = ["u", "v"]
domain = { t = [0, 1], x = [-2, 2], periodic = ["x"] }
equations = { a = "u_t - v_x", b = "v_t - u_x" }
initial = { u = "sin(pi*x)", v = 0 }
data = [{ file = "seen.csv" }]
reference.solver = "none"
model = { kind = "mlp", width = 8, depth = 1 }
train = { optimizer = "adam", steps = 3, batch = 16 }
"""
SEEN = "t,x,u,v\n0,-1.5,0.75,\n0.25,0.5,,-0.5\n1,1,0.001,2\n"
SEEN_IN_A_SPREADSHEET = (
    "Probes of u and v;;;;\n;;;;\n X ;T;Note;V;U \n"
    '\u22121,5;0;"wet; cold";#N/A;0,75\n;;;;\n0,5;0,25;;\u22120,5;\n1;1;;2;1,00E-03\n;;;;\n'
)


def save_on_windows(path, text):
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")


def test_a_problem_its_observations_and_points(residua, tmp_path):
    (tmp_path / "p.toml").write_text(PROBLEM)
    (tmp_path / "seen.csv").write_text(SEEN)
    clean = residua.json("train", "p.toml")
    typed = PROBLEM.replace(" = ", "\t=\t").replace("u_t -", "u_t \u2212").replace("adam", "Adam")
    save_on_windows(tmp_path / "p.toml", typed)
    save_on_windows(tmp_path / "seen.csv", SEEN_IN_A_SPREADSHEET)
    saved = residua.json("train", "p.toml", "--out", "run.h5")
    assert saved["parameter_hash"] == clean["parameter_hash"]
    with h5py.File(tmp_path / "run.h5") as run:
        assert {"data_u", "data_v"} <= set(run["family_names"].asstr())

    save_on_windows(tmp_path / "p.TXT", SEEN_IN_A_SPREADSHEET.replace(";", "\t"))
    residua("predict", "run.h5", "--on", "p.TXT", "--out", "values.csv")
    points = np.loadtxt(tmp_path / "values.csv", delimiter=",", skiprows=1)[:, :2]
    assert points.tolist() == [[0, -1.5], [0.25, 0.5], [1, 1]]


def test_a_study_and_a_site(residua, tmp_path):
    study, site = ROOT / "jobs/studies/demo-training.toml", ROOT / "jobs/slurm/site.toml"
    save_on_windows(tmp_path / study.name, study.read_text().replace("soap", "SOAP"))
    save_on_windows(tmp_path / site.name, site.read_text().replace('"mpirun"', '"MPIrun"\t# ours'))

    def submitted(*files):
        flags = ["--scale", "smoke", "--out", "out", "--gpus", 0, "--dry-run"]
        script = residua("submit", files[0], "--site", files[1], *flags).stdout
        return [
            line
            for line in script.splitlines()
            if line.startswith(("#SBATCH", "supervise"))
            and "--job-name" not in line
            and "--output" not in line
        ]

    clean = submitted(study, site)
    assert "#SBATCH --mem=32G" in clean
    assert submitted(study.name, site.name) == clean
