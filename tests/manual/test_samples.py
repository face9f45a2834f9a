"""The docs' samples in C and for the command, on small stand-ins for the files that they name."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from guides import PAGES, ROOT, samples_in
from running import COMMAND, idx_bytes, make_data, run

CALL = re.compile(r"^    (?:\$ )?(?:mpirun -n (\d+) )?(?:build/)?econtrol (.*)", re.MULTILINE)


def calls_in(page):
    return CALL.findall(page.read_text().replace("\\\n", ""))


def make_files():
    random = np.random.default_rng(0)
    for name in "data.svm", "test.svm", "data-0.svm", "data-1.svm", "a9a.bz2", "a9a.t.xz":
        make_data(name, classes=2, rows=60, columns=5)
    rows = [f"{i % 7},{i % 3},{'xy'[i % 4 > 0]},{'ab'[i % 7 > 3]}\n" for i in range(60)]
    for name in "table.csv", "penguins.csv", "new.csv":
        Path(name).write_text("".join(["length,year,site,species\n", *rows]))
    np.save("gradients.npy", random.standard_normal((2, 50)))
    Path("mnist").mkdir()
    labels = np.arange(100, dtype="u1") % 10
    images = 200 * np.eye(16, dtype="u1")[labels].reshape(-1, 4, 4)
    for part in "train", "t10k":
        Path(f"mnist/{part}-images-idx3-ubyte").write_bytes(idx_bytes(images))
        Path(f"mnist/{part}-labels-idx1-ubyte").write_bytes(idx_bytes(labels))


def shortened(line):
    words = shlex.split(line.replace("/usr/share/datasets/fashion-mnist", "mnist"), comments=True)
    shorter = {"train": "--rounds 20", "compare": "--rounds 20", "bench": "--dim 100"}
    if words[-1] == "--check":
        words.insert(1, "sign")
    return f"{shlex.join(words)} {shorter.get(words[0], '')}"


@pytest.mark.parametrize("page", list(filter(calls_in, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_their_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_files()
    for ranks, line in calls_in(page):
        result = run(shortened(line), int(ranks or 0), env=os.environ | {"LC_ALL": "C"})
        assert result.returncode == 0, f"{line}\n{result.stderr}"
        assert "/dev/stdin" not in result.stderr, "gnuplot complains"


def test_the_c_sample_sends_a_gradient(tmp_path):
    (source,) = samples_in("library.md", "c")
    program = tmp_path / "program"
    library = [f"-L{COMMAND.parent}", f"-Wl,-rpath,{COMMAND.parent}", "-lecontrol"]
    compiler = ["cc", "-Wall", "-Werror", f"-I{ROOT}/include", "-x", "c", "-", "-o", program]
    subprocess.run([*compiler, *library], input=source, text=True, check=True)
    printed = subprocess.check_output(program, text=True)
    assert int(re.fullmatch(r"0.5 arrived in (\d+) bytes\n", printed)[1]) < 100


def test_the_readmes_flower_lines_are_those_of_the_guide():
    """test_examples.py runs the guide's."""
    lines = samples_in("../README.md")[1].splitlines()
    assert set(lines) <= set(samples_in("flower.md")[0].splitlines())
