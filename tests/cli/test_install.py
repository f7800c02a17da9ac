"""An installed program, outside the checkout. tests/package compiles against the installation."""

from conftest import ROOT, Program
from installation import install_and_move


def test_a_moved_installation_finds_all_that_it_ships(tmp_path):
    prefix = install_and_move(tmp_path)
    files = set(prefix.rglob("*"))
    assert not any(path.is_symlink() for path in files)
    for folder in ("problems", "studies"):
        names = {path.name for path in (prefix / "share/residua" / folder).iterdir()}
        assert names == {path.name for path in (ROOT / "jobs" / folder).iterdir()}
    for package_file in (prefix / "lib/cmake").rglob("*.cmake"):
        text = package_file.read_text()
        assert str(ROOT) not in text and str(tmp_path) not in text

    (tmp_path / "link").symlink_to(prefix / "bin/residua")
    residua = Program(tmp_path, tmp_path / "link")
    residua("reference", "wave", "--scale", "smoke", "--out", "wave.h5")
    residua("plot", "wave.h5")
    assert (tmp_path / "wave.png").read_bytes().startswith(b"\x89PNG")
    residua("submit", "demo-training", "--scale", "smoke", "--out", "study", "--dry-run")
    assert (prefix / "share/residua/slurm/supervise.sh").exists()
    assert set(prefix.rglob("*")) == files
