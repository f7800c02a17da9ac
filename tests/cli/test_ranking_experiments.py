"""The ranking experiments in one smoke folder, with their figures computed again in NumPy."""

import json
import shutil
from collections import defaultdict

import h5py
import hdf5_files
import numpy as np
import pytest
from conftest import Program

BASES = ["rank-eight", "rank-sine-gordon", "rank-two-field"]
STUDIES = [
    f"rank-{name}"
    for name in ("controls", "composition", "certificate", "objectives", "panels", "resolution")
]
ALPHAS = [0, 0.25, 0.5, 0.75, 1, 1.25]
# Any other kind of task is a model, a library or a score.
JUDGING = {
    "ranking-reference",
    "true-losses",
    "control-errors",
    "control-trajectories",
    "composition-losses",
    "same-grid-gaps",
    "true-objectives",
}


def smoke(study, *settings):
    flags = [word for setting in settings for word in ("--set", setting)]
    return "run", study, "--scale", "smoke", "--out", "out", *flags


def kind_of(task):
    return task.rsplit("-", 1)[0]


class Folder:
    """The base studies, and then every experiment."""

    def __init__(self, path):
        self.residua, self.out = Program(path), path / "out"
        (path / "bases.toml").write_text(f'kind = "suite"\nstudies = {json.dumps(BASES)}\n')
        self.residua(*smoke("bases.toml"))
        self.base_tasks = {file.stem for file in (self.out / "tasks").iterdir()}
        self.counts = {study: self.residua.json(*smoke(study)) for study in STUDIES}
        records = [json.loads(file.read_text()) for file in (self.out / "studies").iterdir()]
        self.records = {record["name"]: record for record in records}
        self.tables = tables_of(self.residua)

    def tasks(self, study):
        """With those of its parts, if it is a suite."""
        parts = [record for name, record in self.records.items() if name.startswith(study)]
        return {task["id"]: task["label"] for part in parts for task in part["tasks"]}

    def read(self, task):
        return hdf5_files.read(self.out / "tasks" / f"{task}.h5")

    def batches(self, study, role, **cell):
        return [
            each
            for each in self.records[study]["observations"]
            if role in each["results"] and cell.items() <= each["cell"].items()
        ]

    def stacked(self, study, role, dataset, **cell):
        found = self.batches(study, role, **cell)
        return np.concatenate([self.read(each["results"][role])[dataset] for each in found])

    def named(self, study, kind, label):
        (task,) = [t for t, text in self.tasks(study).items() if kind_of(t) == kind and label(text)]
        return task

    def library(self, physics, network):
        """Its task in the base studies."""
        study = {"sine_gordon": "rank-sine-gordon", "two_field": "rank-two-field"}
        base = study.get(physics, "rank-eight")
        return self.named(base, "library", lambda text: text.startswith(f"{physics}, {network}"))

    def predictions(self, physics, network):
        """Shape: [case, model, ...]."""
        arrays = self.read(self.library(physics, network))
        names = sorted(name for name in arrays if name.startswith("candidates/"))
        return np.stack([arrays[name] for name in names], axis=1).astype(float)

    def row(self, study, table, **labels):
        (found,) = [row for row in self.tables[study][table] if labels.items() <= row.items()]
        return found


def tables_of(residua):
    return {study["name"]: study["tables"] for study in residua.studies("out")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("experiments"))


def test_the_report_has_the_papers_figures_and_draws_ours(folder):
    # Smoke scale has no panels as large as the paper's.
    for name, tables in folder.tables.items():
        lacking = [row["figure"] for row in tables.get("paper", []) if row["ours"] == "not run"]
        assert all("B = " in figure for figure in lacking), (name, lacking)
    ours = folder.row("rank-controls-sine-gordon", "paper", figure="strict pairs at alpha 1.25")
    theirs = folder.row("rank-controls-sine-gordon", "path", correction="alpha 1.25")
    assert (ours["ours"], ours["the paper"]) == (theirs["strict pairs"], "96.9%")

    assert "note:" not in folder.residua("analyze", "out").stderr
    drawn = {path.name for path in (folder.residua.folder / "out" / "report").glob("*.png")}
    assert drawn >= {
        "rank-eight.margins.png",
        "rank-panels.regret.png",
        "rank-controls-eight.path.png",
        "rank-certificate.certificate.png",
    }


def gaps(values):
    """Of the pairs i < j. Shapes: [case, model] -> [case, pair]."""
    i, j = np.triu_indices(values.shape[1], 1)
    return values[:, i] - values[:, j]


def right_pairs(scores, fine, coarse):
    is_determinate = abs(gaps(fine)) > abs(gaps(fine) - gaps(coarse))
    return is_determinate & (np.sign(gaps(scores)) == np.sign(gaps(fine)))


def losses_of(folder, study, **cell):
    return [folder.stacked(study, "truth", name, **cell) for name in ("fine", "coarse")]


def padded(fields, points):
    """Periodic fields on more points."""
    modes = np.fft.rfft(fields)
    modes[..., -1] /= 2
    return np.fft.irfft(modes, points) * points / fields.shape[-1]


def mean_square(fields):
    return (fields**2).mean(-1)


def test_experiments_share_the_models_and_references_of_their_bases(folder):
    known = set(folder.base_tasks)
    for study in STUDIES:
        tasks, counts = folder.tasks(study), folder.counts[study]
        assert (counts["failed"], counts["pending"]) == (0, 0)
        assert counts["skipped"] == len(known & set(tasks)) > 0
        fresh = {kind_of(task) for task in set(tasks) - known}
        assert not fresh & {"operator-examples", "operator-run", "trajectories", "unet-run"}
        # Panels rank further inputs, and objectives and controls are judged on whole trajectories.
        assert ("library" in fresh) == (study == "rank-panels")
        assert "ranking-reference" not in fresh or study in ("rank-objectives", "rank-controls")
        known |= set(tasks)


def test_a_second_method_checks_the_references(folder):
    for study, bound in [("rank-eight", 1e-3), ("rank-sine-gordon", 1e-4)]:
        row = folder.row(study, "reference_check")
        assert row["inputs"] == 3 and row["pairs"] == 3 * 2 * 28
        assert 0 < row["largest distance"] < bound and row["winners changed"] == 0


def test_at_full_size_the_second_method_meets_the_references(residua):
    tiny = ("seeds=[0]", "operator.kind=fno", "train={runs=2,epochs=[1]}", "reference.checked=1")
    tiny += ("inputs={training=2,validation=1,per_stratum=1}",)
    # Sine-Gordon's references are of second order in time.
    for study, physics, bound in [("eight", "burgers", 1e-6), ("sine-gordon", "sine_gordon", 2e-5)]:
        flags = [word for setting in (*tiny, f"physics={physics}") for word in ("--set", setting)]
        residua("run", f"rank-{study}", "--out", study, *flags)
        (row,) = residua.studies(study)[0]["tables"]["reference_check"]
        assert 0 < row["largest distance"] < bound


def test_trajectory_errors_are_those_of_all_frames(folder):
    study, cell = "rank-sine-gordon", {"network": "fno"}
    batch = folder.batches(study, "errors", **cell)[0]
    errors = folder.read(batch["results"]["errors"])
    label = f"references, cases {batch['cell']['first_case']} to"
    truth = folder.read(folder.named(study, "ranking-reference", lambda text: label in text))[
        "states"
    ]
    models = folder.predictions("sine_gordon", "fno")[: len(truth)]
    models = padded(models.swapaxes(-1, -2), 32).swapaxes(-1, -2)
    squares = ((models - truth[:, None]) ** 2).sum(-1).mean((-1, -2)) * 2 * np.pi
    assert errors["trajectory/best"] == pytest.approx(np.sqrt(squares.min(1)), rel=1e-9)
    assert (errors["trajectory/proxy"] < errors["trajectory/anchor"]).all()


def test_no_score_depends_on_a_reference(folder):
    # A task's identity covers all that it needs, directly or not.
    parts = [name for name in folder.records if name not in BASES and "two-field" not in name]
    suite = f'kind = "suite"\nstudies = {json.dumps(parts)}\n'
    (folder.out.parent / "all.toml").write_text(suite)
    other = smoke("all.toml", "reference.refinements=[1, 3]", "reference.points=[33, 49]")
    words = folder.residua(*other, "--dry-run").stdout.split()
    assert {kind_of(w) for w in words if len(w.rsplit("-", 1)[-1]) == 20 and "-" in w} == JUDGING


def test_control_proxies_follow_from_the_stored_correction(folder):
    study, cell = "rank-controls-eight", {"physics": "burgers", "network": "fno"}
    tasks = padded(folder.predictions(**cell)[2:, :, -1], 64)
    anchor = tasks.mean(1)
    step = folder.stacked(study, "ranking", "proxy", **cell) - anchor
    foreign = step.reshape(3, 2, -1)[:, ::-1].reshape(step.shape)
    proxies = np.stack([anchor + a * step for a in [*ALPHAS, -1]] + [anchor + foreign], axis=1)
    scores = mean_square(tasks[:, :, None] - proxies[:, None])
    assert folder.stacked(study, "controls", "scores", **cell) == pytest.approx(scores, rel=1e-9)

    references = [
        folder.named(
            "rank-eight",
            "ranking-reference",
            lambda text, n=n: text.startswith("burgers") and f" {n} to" in text,
        )
        for n in (2, 4, 6)
    ]
    errors = np.concatenate([folder.read(t)["fine"] for t in references])[:, None] - proxies
    whole = np.sqrt(mean_square(errors))
    assert folder.stacked(study, "errors", "whole", **cell) == pytest.approx(whole, rel=1e-9)
    basis = np.linalg.qr((tasks[:, 1:] - tasks[:, :1]).transpose(0, 2, 1)).Q
    inside = np.linalg.norm(errors @ basis, axis=2) / np.sqrt(64)
    assert folder.stacked(study, "errors", "inside", **cell) == pytest.approx(inside, rel=1e-6)


@pytest.mark.parametrize(
    ("part", "physics"),
    [
        ("eight", "burgers"),
        ("eight", "reaction_diffusion"),
        ("sine-gordon", "sine_gordon"),
        ("two-field", "two_field"),
    ],
)
def test_control_tables(folder, part, physics):
    study = f"rank-controls-{part}"
    fine, coarse = losses_of(folder, study, physics=physics)
    scores = folder.stacked(study, "controls", "scores", physics=physics)
    errors = folder.stacked(study, "errors", "inside", physics=physics)
    for k, name in enumerate([*(f"alpha {a}" for a in ALPHAS), "reversed", "shuffled"]):
        row = folder.row(study, "path", physics=physics, correction=name)
        share = right_pairs(scores[..., k], fine, coarse).mean()
        assert [row["strict pairs"], row["D-error"]] == pytest.approx(
            [share, np.median(errors[:, k])]
        )

    shared = folder.stacked(study, "ranking", "scores", physics=physics)
    assert scores[..., ALPHAS.index(1)] == pytest.approx(shared, rel=1e-9)
    rivals = {"candidate-specific": "candidate_correction", "raw residual": "raw_residual"}
    if physics == "reaction_diffusion":
        rivals |= {
            "common energy": "variational_common",
            "candidate-adapted": "variational_adapted",
        }
    for name, dataset in rivals.items():
        chosen = folder.stacked(study, "ranking", f"baselines/{dataset}", physics=physics).argmin(1)
        regret = (fine[np.arange(len(fine)), chosen] - fine.min(1)) / np.ptp(fine, axis=1)
        row = folder.row(study, "methods", physics=physics, score=name)
        assert row["normalised regret"] == pytest.approx(regret.mean())
        assert row["same winner"] == (chosen == shared.argmin(1)).sum()
    times = [row for row in folder.tables[study]["times"] if row["physics"] == physics]
    assert times and all(row["cases"] > 0 and row["direct solve"] > 0 for row in times)


def test_a_shuffled_correction_does_not_depend_on_the_batches(folder, residua, tmp_path):
    shutil.copytree(folder.out / "tasks", tmp_path / "out/tasks")
    study = "rank-controls-two-field"
    residua(*smoke(study, "cases_per_task=2", "controls.timed_cases=0"))
    report = tables_of(residua)[study]
    assert report["path"] == folder.tables[study]["path"] and "times" not in report


def test_composition_is_that_of_ranking_a_library_with_outliers(folder, residua, tmp_path):
    study, cell = "rank-composition", {"physics": "reaction_diffusion", "network": "cno"}
    for name in ("all", "six"):
        shutil.copy(folder.out / "tasks" / f"{folder.library(**cell)}.h5", tmp_path / f"{name}.h5")
    with h5py.File(tmp_path / "all.h5", "r+") as every, h5py.File(tmp_path / "six.h5", "r+") as six:
        for name in sorted(every["candidates"])[-2:]:
            tripled = 3 * every["candidates"].pop(name)[()].astype(float)
            every["candidates"][name] = tripled
            del six["candidates"][name]

    fine, coarse = losses_of(folder, study, **cell)
    plain, _ = losses_of(folder, "rank-resolution", **cell)
    assert (fine[:, :6] == plain[:, :6]).all() and (fine[:, 6:] != plain[:, 6:]).all()
    for anchor, library, rule in [
        ("medoid", "all.h5", "medoid"),
        ("mean of all", "all.h5", "mean"),
        ("mean of clustered", "six.h5", "mean"),
    ]:
        residua("rank", library, "--anchor", rule, "--out", "ranking.h5")
        with h5py.File(tmp_path / "ranking.h5") as file:
            expected = file["scores"][2:]
        scores = folder.stacked(study, "ranking", anchor.replace(" ", "_"), **cell)
        assert scores[:, : expected.shape[1]] == pytest.approx(expected, rel=1e-9)
        for table, n in [("all_models", 8), ("clustered", 6)]:
            row = folder.row(study, table, libraries="reaction_diffusion, cno", anchor=anchor)
            share = right_pairs(scores[:, :n], fine[:, :n], coarse[:, :n]).mean()
            assert row["strict pairs"] == pytest.approx(share)


def test_certified_intervals_hold_the_same_grid_gaps(folder):
    study = "rank-certificate"
    truth = folder.stacked(study, "same_grid", "gaps")
    lower, upper, gap, bound = (
        folder.stacked(study, "ranking", f"certificate/{name}")
        for name in ("lower", "upper", "gap", "bound")
    )
    both = [folder.stacked(study, "intersection", f"certificate/{n}") for n in ("lower", "upper")]
    assert (both[0] >= lower).all() and (both[1] <= upper).all() and (both[1] < upper).any()
    for name, (low, high) in {
        "symmetric": (gap - bound, gap + bound),
        "centred": (lower, upper),
        "intersected": both,
    }.items():
        assert (low - 1e-13 <= truth).all() and (truth <= high + 1e-13).all()
        row = folder.row(study, "certified", intervals=name)
        assert (row["cases"], row["pairs"]) == (12, 12 * 28)
        assert row["certified pairs"] == (high < 0).sum() > 0
        assert row["strict winners"] == ((high < 0).sum(2) == 7).sum()
        apart = ~np.eye(8, dtype=bool)
        ratios = (high - low)[:, apart] / abs(high + low)[:, apart]
        assert row["bound/margin"] == pytest.approx(ratios.max())
        assert folder.row(study, "checks", against="same grid", intervals=name)["wrong pairs"] == 0

    # |G(u) - G(reference)| <= 2 |the part of their difference in D| |y_i - y_j|.
    fine, _ = losses_of(folder, study)
    inside = folder.stacked(study, "same_grid", "discrepancy/inside")[:, None, None]
    reach = np.sqrt(fine)[:, :, None] + np.sqrt(fine)[:, None]
    assert (abs(truth - (fine[:, :, None] - fine[:, None])) <= 2 * inside * reach).all()


def test_objectives_on_the_two_fields(folder):
    study = "rank-objectives-two-field"
    states = folder.read(folder.named(study, "ranking-reference", bool))["states"]
    errors = (folder.predictions("two_field", "unet") - states[:, None])[:, :, 1:]
    mode = abs(np.fft.fftfreq(32, 1 / 32))
    energy = abs(np.fft.fft2(errors, axes=(3, 4), norm="ortho")) ** 2 * (0.5 / 32) ** 2
    for name, expected in {
        "max_error": abs(errors).max((2, 3, 4, 5)),
        "rmse": np.sqrt((errors**2).mean((3, 4))).mean((2, 3)),
        "fourier_high": energy[:, :, :, np.hypot(mode, mode[:, None]) >= 12].sum((3, 4)).mean(2),
    }.items():
        assert folder.stacked(study, "objectives", name) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("part", ["two-field", "burgers"])
def test_objective_tables(folder, part):
    study, hits = f"rank-objectives-{part}", defaultdict(list)
    *rows, pooled = folder.tables[study]["top_1"]
    assert len(rows) == 10
    for row in rows:
        name = row["objective"]
        best = folder.stacked(study, "objectives", name).argmin(1)
        for column, source in {
            "rescored": ("ranking", f"objectives/{name}/scores"),
            "terminal score": ("ranking", "scores"),
            "medoid": ("medoid", name),
            "raw residual": ("ranking", "baselines/raw_residual"),
        }.items():
            hits[column].append((folder.stacked(study, *source).argmin(1) == best).mean())
            assert row[column] == pytest.approx(hits[column][-1])
    assert [pooled[c] for c in hits] == pytest.approx([np.mean(h) for h in hits.values()])


def test_panels_are_disjoint_and_choose_by_mean_score(folder):
    study, physics = "rank-panels", "burgers"
    libraries = [
        task
        for task, label in folder.tasks(study).items()
        if kind_of(task) == "library" and label.startswith("burgers, fno")
    ]
    inputs = np.concatenate([folder.read(task)["inputs/viscosity"] for task in libraries])
    assert len(set(inputs)) == len(inputs) == 8 + 2 * 6

    regrets = defaultdict(list)
    for network in ("fno", "cno"):
        losses = folder.stacked(study, "truth", "fine", physics=physics, network=network).mean(0)
        with h5py.File(folder.out / "tasks" / f"{folder.library(physics, network)}.h5") as file:
            validation = [model.attrs["validation_loss"] for model in file["candidates"].values()]
        for panel in folder.batches(study, "ranking", physics=physics, network=network):
            stored = folder.read(panel["results"]["ranking"])
            for size, rows in [(3, [0, 2, 4]), (6, range(6))]:
                for name, scores in {
                    "shared response": stored["scores"][rows].mean(0),
                    "raw residual": stored["raw_residual"][rows].mean(0),
                    "validation loss": validation,
                }.items():
                    excess = losses[np.argmin(scores)] - losses.min()
                    regrets[size, name].append(excess / np.ptp(losses))
    assert len(regrets) == 6
    for (size, name), each in regrets.items():
        row = folder.row(study, "regret", physics=physics, B=size)
        assert row[name] == pytest.approx(np.mean(each))


def test_the_finer_grid_is_that_of_a_library_declared_on_it(folder, residua, tmp_path):
    study, cell = "rank-resolution", {"physics": "burgers", "network": "cno"}
    shutil.copy(folder.out / "tasks" / f"{folder.library(**cell)}.h5", tmp_path / "finer.h5")
    with h5py.File(tmp_path / "finer.h5", "r+") as file:
        file.attrs.update(task_points=128, substeps=64)
    residua("rank", "finer.h5", "--anchor", "mean", "--out", "ranking.h5")
    with h5py.File(tmp_path / "ranking.h5") as file:
        scores, proxy = file["scores"][2:], file["proxy"][2:]
    lifted = padded(folder.stacked(study, "ranking", "proxy", **cell), 128)
    tasks = padded(folder.predictions(**cell)[2:, :, -1], 128)
    for name, expected in {
        "fine_scores": scores,
        "proxy_drift": np.sqrt(mean_square(proxy - lifted)),
        "distances": np.sqrt(mean_square(tasks - lifted[:, None])),
    }.items():
        assert folder.stacked(study, "screen", name, **cell) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("physics", ["burgers", "reaction_diffusion"])
def test_the_screen_bounds_the_change_of_every_score(folder, physics):
    study = "rank-resolution"
    before, after, models, proxy = (
        folder.stacked(study, "screen", name, physics=physics)
        for name in ("distances", "fine_scores", "candidate_drift", "proxy_drift")
    )
    eps = models + proxy[:, None]
    assert (abs(np.sqrt(after) - before) <= eps + 1e-14).all()
    i, j = np.triu_indices(8, 1)
    covered = abs(gaps(before)) > eps[:, i] + eps[:, j]
    row = folder.row(study, "screen", physics=physics, screen="whole")
    assert (row["pairs"], row["violations"]) == (covered.size, 0)
    assert row["covered"] == pytest.approx(covered.mean())
    assert row["order changed"] == (gaps(before) * gaps(after) < 0).sum()


def test_missing_and_failed_batches_are_counted(folder, residua, tmp_path):
    shutil.copytree(folder.out, tmp_path / "out")
    lost = {
        "rank-controls-eight": "errors",
        "rank-composition": "ranking",
        "rank-certificate": "intersection",
        "rank-objectives-burgers": "medoid",
        "rank-resolution": "screen",
        "rank-panels": "ranking",
    }
    tasks = [folder.batches(study, role)[0]["results"][role] for study, role in lost.items()]
    for task in tasks:
        (tmp_path / "out/tasks" / f"{task}.h5").unlink()
    (tmp_path / "out/failures").mkdir(exist_ok=True)
    (tmp_path / "out/failures" / f"{tasks[0]}.txt").write_text("out of memory")
    report = tables_of(residua)
    for study in lost:
        column, count = ("missing panels", 1) if study == "rank-panels" else ("missing", 2)
        assert sum(row[column] for row in report[study]["cases"]) == count
    assert "1 failed" in report["rank-controls-eight"]["cases"][0]["missing remark"]

    # With no result at all there are no figures, and everything is missing.
    shutil.rmtree(tmp_path / "out/tasks")
    report = tables_of(residua)
    for study in lost.keys() - {"rank-panels"}:
        assert all(row["missing"] == row["cases"] > 0 for row in report[study]["cases"])
    assert all(row["shared response"] is None for row in report["rank-panels"]["regret"])


def test_paper_scale_has_the_papers_sizes(residua, tmp_path):
    def cases(study, kind, *subjects):
        listing = residua("run", study, "--scale", "paper", "--out", "out", "--dry-run").stdout
        rows = [line.split() for line in listing.splitlines() if f" {kind}, cases " in line]
        return [
            sum(int(row[-1]) - int(row[-3]) + 1 for row in rows if row[1] == f"{subject},")
            for subject in subjects
        ]

    both = ("burgers", "reaction_diffusion")
    controls = cases("rank-controls", "control-scores", *both, "sine_gordon", "two_field")
    assert controls == [1920, 1920, 1920, 99]
    assert cases("rank-composition", "composition-scores", *both) == [1920, 1920]
    assert cases("rank-certificate", "same-grid-gaps", *both) == [0, 960]
    assert cases("rank-objectives", "true-objectives", "two_field") == [99]
    assert cases("rank-panels", "panel-scores", *both) == [64 * 192, 64 * 192]
    assert cases("rank-resolution", "resolution-screen", *both) == [960, 960]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("study", "setting", "cause"),
    [
        ("rank-controls", "inputs.per_stratum=1", "two inputs in each stratum"),
        ("rank-composition", "composition.outliers=7", "leave no clustered pair"),
        ("rank-certificate", "physics=burgers", "no certificate is known for burgers"),
        ("rank-panels", "panels.sizes=[3, 4]", "multiples of 3"),
        ("rank-two-field", "experiment=resolution", "no choice of task grid"),
    ],
)
def test_refuses_what_it_cannot_measure(residua, study, setting, cause):
    assert cause in residua.refusal(*smoke(study, setting))
