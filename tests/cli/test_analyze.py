"""`analyze`: several folders, and the files of its report."""

import base64
import csv
import json
import re
import shutil
import sys
from html.parser import HTMLParser

import pytest
from conftest import Program

WAVES = """
fields = ["u"]
domain = { t = [0, 1], x = [0, 1], periodic = ["x"] }
equations.pde = "u_t + u_x"
initial.u = "sin(2*pi*x)"
exact.u = "sin(2*pi*(x - t))"
reference.grid = [9, 16]
model = { kind = "mlp", width = 8, depth = 1 }
train = { optimizer = "adam", batch = 16, steps = 20, fork = 10, lr = 0.01, score_every = 5 }
oracle.rows = 16
"""
STUDY = """
kind = "training"
problem = "waves.toml"
grid."train.method" = ["native", "oracle"]
"""
HOSTILE = "=<script>$a_b$ & \\\\input{c}"


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """One study in the folder `whole`, and with its seeds divided between `a` and `b`."""
    residua = Program(tmp_path_factory.mktemp("split"))
    (residua.folder / "waves.toml").write_text(WAVES)
    (residua.folder / "pairs.toml").write_text(STUDY)
    for out, seeds in {"whole": [0, 1, 2], "a": [0], "b": [1, 2]}.items():
        residua("run", "pairs.toml", "--set", f"seeds={seeds}", "--out", out)
    return residua


def errors_of(study):
    return study["done"], study["tables"]["errors"], study["tables"]["ratios"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def attributes(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def test_folders_with_other_seeds_merge_into_the_whole(split):
    (whole,) = split.studies("whole")
    for folders in (("a", "b"), ("a", "whole", "b"), ("whole", "whole")):
        (merged,) = split.studies(*folders, "--out", "merged")
        assert errors_of(merged) == errors_of(whole)
        assert merged["variant"] == whole["variant"]
    assert not (split.folder / "a" / "report").exists()


@pytest.mark.parametrize("key", ["seeds", '"train.seed"', "train.seed"])
def test_seeds_merge_however_the_grid_names_them(split, tmp_path, key):
    (tmp_path / "pairs.toml").write_text(f"{STUDY}grid.{key} = [1, 2]\n")
    shutil.copy(split.folder / "waves.toml", tmp_path)
    split("run", tmp_path / "pairs.toml", "--out", tmp_path / "b")
    (merged,) = split.studies("a", tmp_path / "b", "--out", tmp_path / "merged")
    assert errors_of(merged) == errors_of(*split.studies("whole"))


def test_each_folder_may_hold_a_part_of_the_tasks(split):
    for half in (0, 1):
        shutil.copytree(split.folder / "whole", split.folder / f"half{half}")
        for task in sorted((split.folder / f"half{half}").glob("tasks/training-*"))[half::2]:
            task.unlink()
    assert split.studies("half0")[0]["missing"] + split.studies("half1")[0]["missing"] == 6
    assert errors_of(*split.studies("half0", "half1")) == errors_of(*split.studies("whole"))


def test_other_settings_or_another_problem_file_are_never_pooled(split):
    split("run", "pairs.toml", "--set", "seeds=[1]", "--set", "train.lr=0.02", "--out", "faster")
    elsewhere = split.folder / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "waves.toml").write_text(WAVES.replace("width = 8", "width = 6"))
    (elsewhere / "pairs.toml").write_text(STUDY)
    split("run", "elsewhere/pairs.toml", "--set", "seeds=[2]", "--out", "narrower")
    studies = split.studies("a", "faster", "narrower", "--out", "apart")
    assert [study["done"] for study in studies] == [2, 2, 2]
    assert len(list((split.folder / "apart").glob("pairs-desk-*.ratios.csv"))) == 3


def test_cells_that_exchange_their_settings_are_not_merged(split):
    for seed, widths in enumerate([(4, 6), (6, 4)]):
        rules = "[when.step.a]\nmodel.width = {}\n[when.step.b]\nmodel.width = {}\n"
        study = f'seeds = [{seed}]{STUDY}grid.step = ["a", "b"]\n{rules.format(*widths)}'
        (split.folder / "sizes.toml").write_text(study)
        split("run", "sizes.toml", "--out", f"sizes{seed}")
    first, _ = split.studies("sizes0", "sizes1")
    assert first["done"] == 4
    assert {"step (axis)": "a", "step": 5}.items() <= first["tables"]["curves"][0].items()


def test_an_axis_without_effect_adds_no_configuration(split):
    named = "".join(f"[when.label.{name}]\ntrain.lr = 0.01\n" for name in ("one", "two"))
    (split.folder / "twice.toml").write_text(STUDY + 'grid.label = ["one", "two"]\n' + named)
    assert split.json("run", "twice.toml", "--out", "twice")["tasks"] == 4
    tables = split.studies("twice")[0]["tables"]
    assert len(tables["ratios"]) == 2
    counts = [row["oracle"] for row in tables["overall"] if "configurations that" in row["figure"]]
    assert sum(counts) == 1


def test_the_page_holds_its_figures_and_keeps_names_as_text(split):
    rules = f'[when.size."{HOSTILE}"]\nmodel.width = 6\n[when.size.wild]\ntrain.lr = 1e30\n'
    study = f'{STUDY}grid.size = ["{HOSTILE}", "wild"]\nreport.by = ["problem"]\n{rules}'
    (split.folder / "<b>.toml").write_text(study)
    split("run", "<b>.toml", "--out", "named")
    assert "note:" not in split("analyze", "named").stderr

    report = split.folder / "named" / "report"
    page = Page(report / "report.html")
    name = HOSTILE.replace("\\\\", "\\")
    assert name in page.texts and not {"script", "b"} & {tag for tag, _ in page.tags}
    assert any("(1 diverged)" in text for text in page.texts)
    (tables,) = (
        study["tables"] for study in json.loads((report / "report.json").read_text())["studies"]
    )
    assert [row["accepted remark"] for row in tables["gates"]] == [None, "1 diverged"]
    assert {f"#{anchor}" for anchor in page.attributes("id")} == set(page.attributes("href"))
    embedded = {
        base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)
        for source in page.attributes("src")
    }
    drawn = {path.name.split(".")[1]: path.read_bytes() for path in report.glob("*.png")}
    assert drawn.keys() == {"errors", "steps", "time", "cost", "fields-1"}
    assert embedded == set(drawn.values())
    linked = re.findall(r"!\[.*\]\((.*)\)", (report / "report.md").read_text())
    assert sorted(linked) == sorted(path.name for path in report.glob("*.png"))
    assert "\\input{" not in (report / "_b_.errors.tex").read_text()
    with open(report / "runs.csv", newline="") as file:
        assert {run["size"] for run in csv.DictReader(file)} == {f"'{name}", "wild"}
    assert not list(report.glob(".*.part"))

    (report / "mine.png").write_bytes(b"mine")
    split.report("named")
    assert [path.name for path in report.glob("*.png")] == ["mine.png"]


def test_the_tables_are_written_without_python(split, monkeypatch):
    monkeypatch.setenv("RESIDUA_PYTHON", sys.executable + "-absent")
    assert "pip install matplotlib" in split("analyze", "b", "--out", "plain").stderr
    assert "rel-L2 ratio" in Page(split.folder / "plain" / "report.html").texts


def test_bad_operands_are_refused(split):
    assert "DIR is missing" in split.refusal("analyze")
    assert "nowhere: is no folder" in split.refusal("analyze", "a", "nowhere")
    assert "pairs.toml: is no folder" in split.refusal("analyze", "pairs.toml")
    assert "give --out a folder" in split.refusal("analyze", "a", "--out", "pairs.toml")


def test_a_file_in_the_reports_place_is_kept(split, tmp_path):
    folder = shutil.copytree(split.folder / "a", tmp_path / "a", ignore=lambda *_: ["report"])
    (folder / "report").write_text("mine")
    assert "give --out a folder" in split.refusal("analyze", folder)
    assert (folder / "report").read_text() == "mine"
