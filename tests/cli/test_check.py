"""`residua check` on libraries, problems and studies."""

import h5py
import numpy as np
from libraries import EXPECTED, GIVEN, with_entry, write


def test_explains_a_library(residua, tmp_path):
    changes = {"inputs/viscosity": 0.02, "grid/x": np.arange(64) / 64}
    write(tmp_path, GIVEN | changes | with_entry("candidates/model_b", ([1, 4], 0, 0), np.nan))
    text = " ".join(residua("check", "library.h5").stdout.split())
    for phrase in [
        "physics burgers",
        "[6, 9, 64] as [case, time, x]",
        "viscosity, one value for all cases",
        "as declared: /grid/x",
        "/candidates/model_b holds NaN or infinity in cases 1, 4",
    ]:
        assert phrase in text, text


def test_known_solutions_expose_a_wrong_viscosity(residua, tmp_path):
    write(tmp_path, GIVEN | with_entry("inputs/viscosity", 1, 1.2 * GIVEN["inputs/viscosity"][1]))
    with h5py.File(tmp_path / "truth.h5", "w") as file:
        file["truth"] = EXPECTED["truth"][:3]
    done = residua("check", "library.h5", "--truth", "truth.h5", code=1)
    assert "taken as the library's first cases" in done.stdout
    assert "in case 1 the known solution differs" in done.stderr and "viscosity" in done.stderr


def test_explains_a_problem_and_a_study_without_writing(residua, tmp_path):
    problem = residua.json("check", "burgers", "--set", "parameters.nu=0.5")
    assert (problem["kind"], problem["fields"]) == ("problem", ["u"])
    assert problem["settings"]["parameters"]["nu"] == 0.5
    study = residua.json("check", "demo-ranking", "--scale", "smoke")
    assert (study["kind"], study["tasks"]) == ("study", 18)
    assert not list(tmp_path.iterdir())


def test_refuses_what_the_other_commands_would(residua, tmp_path):
    (tmp_path / "study.toml").write_text('kind = "ranking"\nphysics = "burgers"\nseed = 1\n')
    assert "line 3" in residua.refusal("check", "study.toml")
    assert "`burgers`" in residua.refusal("check", "burger")
