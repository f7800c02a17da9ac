"""Other projects, built as docs/reference/embedding.md says. `./run test-package` runs these."""

import re
import shutil
import subprocess
import tarfile

import pytest
from conftest import BIN, ROOT, Program
from installation import call, install_and_move

HEAD = "cmake_minimum_required(VERSION 3.24)\nproject(user LANGUAGES CXX)\n"
LINK = "add_executable(user user.cpp)\ntarget_link_libraries(user PRIVATE residua::{})\n"
OTHER_PACKAGES = ["Boost", "HighFive", "MPI", "SymEngine", "PkgConfig", "GTest"]
WITH_TORCH_ALONE = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in OTHER_PACKAGES]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(tmp_path_factory.mktemp("installed"))


def project(folder, cmake, source=""):
    (folder / "CMakeLists.txt").write_text(HEAD + cmake)
    (folder / "user.cpp").write_text(source)
    return folder


def build_and_run(source, build, program, *options):
    call("cmake", "-S", source, "-B", build, "-G", "Ninja", *options)
    call("cmake", "--build", build, "--target", program)
    return call(build / program, cwd=build, env={"OMP_NUM_THREADS": "1"})


def test_the_installed_example_solves_its_equation_with_libtorch_alone(prefix, tmp_path):
    example = prefix / "share/doc/residua/examples/own_model"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", *WITH_TORCH_ALONE]
    printed = build_and_run(example, tmp_path, "own_model", *options)
    assert int(re.search(r"corrected (\d+)", printed)[1]) > 0
    assert float(re.search(r"rel-L2 (\S+)", printed)[1]) < 1e-2


def test_without_components_every_library_is_found(prefix, tmp_path):
    source = """
        #include <iostream>
        #include "io/toml.hpp"
        #include "jobs/training/training_job.hpp"
        int main() {
          const char* text = "fields = ['u']\\n domain.t = [0, 1]\\n equations.ode = 'u_t + u'\\n"
                             "initial.u = 1";
          const residua::TrainingJob job(residua::parse_toml(text, "text"));
          std::cout << job.problem().families.back().name;
        }"""
    project(tmp_path, "find_package(residua REQUIRED)\n" + LINK.format("jobs"), source)
    printed = build_and_run(tmp_path, tmp_path / "build", "user", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert printed == "initial_u"


def test_an_unknown_component_is_named(prefix, tmp_path):
    project(tmp_path, "find_package(residua REQUIRED COMPONENTS method)")
    words = ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode != 0 and "has no library `method`" in done.stderr


def test_fetch_content_takes_a_git_url(tmp_path):
    origin = tmp_path / "origin"
    for name in ("cmake", "lib"):
        shutil.copytree(ROOT / name, origin / name)
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    call("git", "init", "--initial-branch=main", origin)
    call("git", "add", ".", cwd=origin)
    call("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy", cwd=origin)

    page = (ROOT / "docs/reference/embedding.md").read_text()
    fetching = re.search(r"```cmake\n(include\(FetchContent\).*?)```", page, re.DOTALL)[1]
    source = """
        #include <iostream>
        #include "core/tensor.hpp"
        int main() { std::cout << residua::dot64(at::ones({3}), at::ones({3})).item<double>(); }"""
    project(tmp_path, fetching.replace("URL", origin.as_uri()) + LINK.format("core"), source)
    assert build_and_run(tmp_path, tmp_path / "build", "user", *WITH_TORCH_ALONE) == "3"
    # It adds nothing to what the outer project installs.
    call("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "outer")
    assert not (tmp_path / "outer").exists()


def test_the_archive_holds_the_installation_and_runs_where_it_is_unpacked(prefix, tmp_path):
    call("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", tmp_path)
    (archive,) = tmp_path.glob("residua-*.tar.gz")
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    unpacked = tmp_path / archive.name.removesuffix(".tar.gz")

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*")}

    assert files(unpacked) == files(prefix)
    Program(tmp_path, unpacked / "bin/residua")("check", "burgers")
