"""Each way of installing runs the main job, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from guides import code_in
from running import FASHION_MNIST, MPIRUN

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*words, cwd=None, **variables):
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["gcc", "clang"])
def build(request):
    """The Makefile has built both."""
    return ROOT / {"gcc": "build", "clang": "build/clang"}[request.param]


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """It is moved once installed, so that no path in it can be absolute."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def assert_trains(*command, cwd):
    report = json.loads(run(*command, "train", FASHION_MNIST, "--epochs", "1", "--json", cwd=cwd))
    assert report["test_accuracy"] > 0.75


def test_the_command_trains_alone_and_under_mpi(prefix, tmp_path):
    assert_trains(prefix / "bin/econtrol", cwd=tmp_path)
    assert_trains(*MPIRUN, 2, prefix / "bin/econtrol", cwd=tmp_path)


def test_the_man_page_has_every_option(prefix):
    page = (prefix / "share/man/man1/econtrol.1").read_text().replace("\\-", "-")
    for command in "train", "predict", "compare", "zoo", "plan", "bench":
        options = re.findall(r"--[a-z-]+", run(prefix / "bin/econtrol", command, "--help"))
        assert options
        assert set(options) <= set(re.findall(r"--[a-z-]+", page))


def test_the_libraries_export_only_their_own_names(prefix):
    def names(*options):
        listing = run("nm", "--defined-only", "--extern-only", "--format=posix", *options)
        return {line.split()[0] for line in listing.splitlines() if not line.endswith(":")}

    header = (prefix / "include/econtrol.h").read_text()
    declared = set(re.findall(r"^\w[\w *]*?\b(ectl_\w+)\(", header, re.MULTILINE))
    assert names("--dynamic", next(prefix.rglob("libecontrol.so"))) == declared
    assert all(name.startswith("ectl_") for name in names(next(prefix.rglob("libecontrol.a"))))


@pytest.mark.parametrize("static", [False, True])
def test_a_program_builds_with_pkg_config(prefix, tmp_path, static):
    found = next(prefix.rglob("econtrol.pc")).parent
    query = "pkg-config", "--cflags", "--libs", *["--static"] * static, "econtrol"
    flags = run(*query, PKG_CONFIG_PATH=str(found)).split() + ["-static"] * static
    source = shutil.copy(ROOT / "examples/least_squares.c", tmp_path)
    run("cc", source, *flags, "-lm", "-o", "program", cwd=tmp_path)
    assert run("./program", cwd=tmp_path, LD_LIBRARY_PATH=str(found.parent))


@pytest.mark.parametrize("target", ["econtrol::econtrol", "econtrol::static"])
def test_a_program_builds_with_cmake(prefix, tmp_path, target):
    shutil.copy(ROOT / "examples/least_squares.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 4.4)\nproject(user C)\nfind_package(econtrol REQUIRED)\n"
        f"add_executable(program least_squares.c)\ntarget_link_libraries(program {target})\n"
    )
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert run(tmp_path / "out/program")


@pytest.mark.parametrize("build", ["gcc"], indirect=True)
def test_the_debian_package_trains_and_names_what_it_needs(build, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    package = next(tmp_path.glob("econtrol_*.deb"))
    assert "libarchive" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_trains(tmp_path / "root/usr/bin/econtrol", cwd=tmp_path)


def assert_works_in_a_new_venv(requirement, folder, compiler):
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "venv", folder / "venv")
    run(python, "-m", "pip", "install", requirement, CC=compiler, CMAKE_ARGS="-DECTL_CUDA=OFF")
    check = "print(np.allclose(x, optima.mean(0), atol=1e-3), econtrol.__file__)"
    assert run(python, "-c", code_in("python.md") + check, cwd=folder).startswith(f"True {folder}")


def test_the_sdist_builds_an_abi3_wheel(tmp_path):
    command = sys.executable, "-m", "build", "--outdir", tmp_path, ROOT
    run(*command, cwd=tmp_path, CC="clang-22", CMAKE_ARGS="-DECTL_CUDA=OFF")
    assert len(list(tmp_path.glob("econtrol-*.tar.gz"))) == 1
    assert_works_in_a_new_venv(next(tmp_path.glob("*-cp311-abi3-*.whl")), tmp_path, "false")


def test_pip_installs_from_git(tmp_path):
    assert_works_in_a_new_venv(f"git+{ROOT.as_uri()}", tmp_path, "gcc")
