"""Installs the build that is being tested."""

import subprocess

from conftest import BIN


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_and_move(folder):
    """Returns a prefix that is not the one that was installed to, and has a space in its name."""
    call("cmake", "--install", BIN.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")
