"""`./run` on a machine with no conda tool. The download and the tool are stand-ins."""

import hashlib
import shutil
import subprocess

import pytest
from conftest import ROOT

TOOLS = "cat chmod cksum cp cut dirname grep id mkdir mv rm sha256sum touch uname"
# Copies the file that a URL's last part names, from the folder `served`.
CURL = """#!/bin/sh
while [ "$1" != --output ]; do shift; done
cp "$SERVED/${3##*/}" "$2"
"""
MICROMAMBA = """#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && echo created >>"$SERVED/log"
"""


@pytest.fixture
def run(tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in TOOLS.split():
        (tools / name).symlink_to(shutil.which(name))
    (tools / "curl").write_text(CURL)
    (tools / "curl").chmod(0o755)
    environment = {"PATH": str(tools), "HOME": str(tmp_path), "SERVED": str(tmp_path)}
    command = [ROOT / "run", "exec", "/bin/sh", "-c", "echo $CONDA_PREFIX"]
    return lambda: subprocess.run(
        command, env=environment | {"RESIDUA_JOBS": "1"}, capture_output=True, text=True
    )


def serve(folder, checksum):
    (folder / "micromamba-linux-64").write_text(MICROMAMBA)
    (folder / "micromamba-linux-64.sha256").write_text(checksum + "\n")


def test_micromamba_is_fetched_and_the_environment_made_once(run, tmp_path):
    serve(tmp_path, hashlib.sha256(MICROMAMBA.encode()).hexdigest())
    for _ in range(2):
        assert run().stdout.startswith(str(tmp_path / ".cache" / "residua" / "env-"))
    assert (tmp_path / "log").read_text() == "created\n"


def test_a_download_that_fails_its_checksum_is_never_run(run, tmp_path):
    serve(tmp_path, "0" * 64)
    done = run()
    assert done.returncode == 1 and "does not match its checksum" in done.stderr
    assert not (tmp_path / "log").exists()


def test_without_a_network_it_says_what_to_install(run):
    done = run()
    assert done.returncode == 1 and "install micromamba, mamba or conda" in done.stderr
