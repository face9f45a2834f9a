"""A table gives the same model however it is saved, or a message that says how to settle it."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from running import refusal, report, run, train

QUICK = "--rounds 20 --threads 1"
NAMES = ["size", "colour", "mass", "kind"]


def make_rows(count=60):
    random = np.random.default_rng(0)
    sizes, masses = random.normal(size=count), random.normal(2000, 900, count)
    colours = random.choice(["red", "green", "blue"], count)
    kinds = np.where(sizes + (colours == "red") > 0.5, "cat", "dog")
    rows = [
        [f"{size:.2f}", colour, f"{mass:.1f}", kind]
        for size, colour, mass, kind in zip(sizes, colours, masses, kinds, strict=True)
    ]
    rows[5][0] = rows[7][1] = rows[9][2] = ""
    return rows


ROWS = make_rows()


def text_of(rows, separator=",", names=NAMES):
    return "".join(separator.join(row) + "\n" for row in ([names] if names else []) + rows)


def changed(change, rows=ROWS):
    return [[change(cell) for cell in row] for row in rows]


def renamed(**words):
    return changed(lambda cell: words.get(cell, cell))


def with_column(name, cells):
    rows = [[str(cell), *row] for cell, row in zip(cells, ROWS, strict=True)]
    return text_of(rows, names=[name, *NAMES])


def with_cell(row, column, cell):
    rows = changed(str)
    rows[row][column] = cell
    return text_of(rows)


def write(contents, path="data"):
    Path(path).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def model_of(contents, flags=""):
    return train(f"{write(contents)} {QUICK} {flags}")["model_hash"]


CLEAN = text_of(ROWS)
COMMAS = changed(lambda cell: cell.replace(".", ","))
GROUPED = re.sub(r"(\d)(\d{3}\.\d)", r'"\1,\2"', CLEAN)
UNITS = CLEAN.replace("\n", "\nm,,kg,\n", 1)
SAVINGS = {
    "no header": text_of(ROWS, names=None),
    "tabs": text_of(ROWS, "\t"),
    "pipes": text_of(ROWS, "|"),
    "semicolons": text_of(ROWS, ";"),
    "decimal commas": text_of(COMMAS, ";"),
    "decimal commas and no header": text_of(COMMAS, ";", None),
    "quoted decimal commas": text_of(changed('"{}"'.format, COMMAS)),
    "aligned by spaces": "# " + text_of(changed(lambda cell: f"{cell or 'NA':>8}"), " "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "gz": gzip.compress(CLEAN.encode()),
    "padding": text_of(changed(" {} ".format)),
    "padding in quotes": text_of(changed('" {} "'.format)),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Pets, 2020\n\nsep=,\n" + CLEAN,
    "padded title": "Pets,,,\nYear,2020,,\n,,,\n" + CLEAN,
    "title and no header": "Pets\n" + text_of(ROWS, names=None),
    "other scripts": text_of(renamed(cat="猫", dog="собака", red="أحمر")),
    "quotes in words": text_of(renamed(cat='"a, ""b""\r\nc"')),
    "long words": text_of(renamed(red="x" * 15, green="x" * 16, blue="x" * 17, cat="y" * 40)),
    "separators in words": text_of(renamed(red='"a,b"', blue='" a;b "')),
    "all quoted": text_of(changed('"{}"'.format)).replace("\n", '\n"","","",""\n'),
    "stray quotes": text_of(renamed(red='5" disk')),
    "NA": text_of(changed(lambda cell: cell or "NA")),
    "question marks": text_of(changed(lambda cell: cell or "?")),
    "exponents": re.sub(r"-?\d+\.\d+", lambda found: f"{float(found[0]):.18e}", CLEAN),
    "typeset minus": CLEAN.replace("-", "\u2212"),
    "row names": with_column("", range(60)),
    "empty column": with_column("notes", [""] * 60),
    "called label": text_of([[row[3], *row[:3]] for row in ROWS], names=["label", *NAMES[:3]]),
}
# The contents, the message without the flags, and the flags.
DOUBTS = {
    "id": (with_column("id", [f"p{i}" for i in range(60)]), "line 2: 'p0' .* id", "--ignore id"),
    "dates": (with_column("on", [f"{i % 28}/3/21" for i in range(60)]), "no plain", "--ignore 1"),
    "groups": (GROUPED, "line 2: .* in groups", "--decimal point"),
    "units": (UNITS, "line 2: .* second header", "--header 2"),
    "two headers": ("body,coat,body,pet\n" + CLEAN, "line 2: .* second header", "--skip 1"),
    "numbers as names": (text_of(ROWS, names=list("0123")), "line 1: .* header", "--header 1"),
    "a marker": (with_cell(9, 2, "-"), r"line 11: '-' in column 3 \(mass\)", "--missing -"),
    "no label": (CLEAN + "1,pink,1,\n", "line 62: the label", "--drop-unlabelled"),
    "mixed": (text_of(renamed(red="7")), "no number, though line", "--categorical colour"),
    "cp1252": (text_of(renamed(red="é")).encode("cp1252"), "not UTF-8", "--encoding cp1252"),
    "UTF-16": (CLEAN.encode("utf-16"), "line 1: a zero byte", "--encoding UTF-16"),
}


def test_every_saving_gives_the_clean_model():
    clean = model_of(CLEAN)
    assert [name for name, contents in SAVINGS.items() if model_of(contents) != clean] == []
    first = text_of([[row[3], *row[:3]] for row in ROWS], names=["Kind", *NAMES[:3]])
    assert model_of(first, "--label kind") == model_of(first, "--label 1") == clean
    assert model_of(text_of(changed(lambda cell: cell or "-9")), "--missing=-9") == clean


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_is_settled_by_the_flag_that_its_message_names(doubt):
    contents, cause, flags = DOUBTS[doubt]
    assert re.search(f"data, .*{cause}.*{flags.split()[0]}", refusal(f"train {write(contents)}"))
    assert model_of(contents, flags) == model_of(CLEAN)


def test_a_title_does_not_make_decimal_commas_separators():
    assert model_of("Pets, 2020\n" + "1,5;a\n2,5;b\n" * 9) == model_of("1.5,a\n2.5,b\n" * 9)


def test_times_do_not_make_a_table_libsvm():
    for row in "2021-03-01 12:30,{0},{0}\n", "7,noon 12:30,{0},{0}\n":
        assert train(f"{write(row.format(0) * 9 + row.format(1) * 9)} {QUICK}")["classes"] == [0, 1]


def test_a_mark_that_could_group_thousands_is_not_guessed():
    rows = "1{0}500;0\n2{0}250;1\n20;0\n"
    for mark, own, other in (".", "point", "comma"), (",", "comma", "point"):
        assert f"line 1: in '1{mark}500'" in refusal(f"train {write(rows.format(mark))}")
        assert model_of(rows.format(mark), f"--decimal {own}") == model_of("1.5,0\n2.25,1\n20,0")
        assert model_of(rows.format(mark), f"--decimal {other}") == model_of("1500,0\n2250,1\n20,0")


@pytest.mark.parametrize(
    ("contents", "flags", "cause"),
    [
        (CLEAN + "1,red,2\n", "", "line 62: it has 3 cells, and the table has 4"),
        (CLEAN + "1,red,2,cat,5\n", "", "line 62: it has 5 cells"),
        ("1,2\n" + "1,2,0\n3,4,1\n" * 2, "", "line 1: it has 2 cells"),
        ("a,2\n" + "a,2,0\nb,4,1\n" * 2, "", "line 1: it has 2 cells"),
        (with_cell(3, 1, '"red').replace("blue", '"blue"'), "", "line 5: a quote opens"),
        (with_cell(3, 0, "1e39"), "", "line 5: 1e+39 in column 1 (size) is no finite"),
        (with_cell(3, 0, '"1,5"'), "", "line 5: '1,5' has another decimal mark"),
        (CLEAN + "9,Total,9,cat\n", "", "line 62: this looks like a row of totals"),
        (
            'a,y\n"x\ny",0\nz,1\n3,1\n',
            "",
            "line 2: 'x?y' in column 1 (a) is no number, though line 5",
        ),
        ("a,b\nc,d\n", "", "line 1: this could be a header"),
        ("a,b,y\n", "", "has no rows"),
        (CLEAN, "--label pet", "or one of size, colour, mass, kind"),
        (CLEAN, "--ignore 1-3", "has no features"),
        (CLEAN, "--ignore kind --label 4", "both --label and --ignore"),
        (CLEAN, "--model linear", "no quantities for regression"),
        (CLEAN, "--split column:colour", "line 9: column 2 (colour) names no site"),
        ("1 1:1\n0 2:1\n", "--label 1", "--label is for tables"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_table_is_refused(contents, flags, cause):
    assert cause in refusal(f"train {write(contents)} {flags}")


def test_the_run_says_what_it_took():
    text = with_column("id", range(60)).replace("dog", "Dog\x1b", 1)
    said = run(f"train {write(f'Pets{chr(10)}{text}')} {QUICK}").stderr
    for line in (
        "data: 60 rows, a header, commas between cells",
        "a title, up to line 1",
        "Label: column 5 (kind)",
        "Numbers, standardised: id, size, mass",
        "Categories, one-hot: colour (3)",
        "taken as the mean: size (1), mass (1)",
        "like an id (see --ignore): id",
        "has 'Dog?' in column 5",
        "Classes: Dog?, ",
    ):
        assert line in said
    summary = train(f"{write(CLEAN)} {QUICK}")
    assert (summary["label"], summary["features"]) == ("kind", 5)
    assert sorted(summary["classes"]) == ["cat", "dog"]


def test_a_test_file_is_matched_by_name_or_by_place():
    def loss(test):
        return train(f"{write(CLEAN)} --test {write(test, 'test')} {QUICK}")["test_loss"]

    turned = text_of([[*row[::-1], "x"] for row in COMMAS], ";", [*NAMES[::-1], "more"])
    assert loss(CLEAN) == loss(turned) == loss(text_of(ROWS, names=None))
    assert loss(CLEAN.replace("mass", "Mass")) == loss(CLEAN)
    write(CLEAN.replace("mass", "weight"), "test")
    assert "test lacks column 3 (mass) of data" in refusal("train data --test test")
    write(with_cell(0, 0, "big"), "test")
    assert "test, line 2: 'big'" in refusal("train data --test test")


def test_a_class_that_only_the_test_has_counts_as_wrong():
    known = train(f"{write(CLEAN)} --test data {QUICK}")
    write(CLEAN + "1,pink,1,fish\n", "test")
    more = train(f"data --test test {QUICK}")
    assert more["test_accuracy"] == pytest.approx(known["test_accuracy"] * 60 / 61)
    assert more["test_loss"] == pytest.approx(known["test_loss"])
    said = run(f"train data --test test {QUICK}").stderr
    assert all(f"'{word}' on line 62" in said for word in ("fish", "pink"))
    write(CLEAN.replace("cat", "Cat"), "test")
    assert "none of the training data's 2 classes" in refusal("train data --test test")


def test_a_column_makes_the_clients():
    """The sites are the labels, so equal weights show whether each client has one."""
    write("site,x,y\n" + "a,0,1\n" * 30 + "b,0,0\n" * 10)
    flags = "data --split column:site --method sgd --batch full --step 1 --rounds 99"
    summary = train(f"{flags} --weighting equal --holdout 20%")
    assert (summary["clients"], summary["features"]) == (2, 1)
    assert summary["train_loss"] == pytest.approx(np.log(2))
    assert "its 2 sites" in refusal(f"train {flags} --clients 3")


def test_sites_share_their_categories_and_scaling():
    by_colour = sorted(ROWS, key=lambda row: row[1])
    for site, rows in enumerate((by_colour[:1], by_colour[1:30], by_colour[30:])):
        write(text_of(rows), f"site-{site}")
    flags = f"--test {write(CLEAN)} --batch full --l2 0.1 --method sgd --rounds 300"
    sites = train(f"site-{{rank}} {flags}")
    assert sites["test_loss"] == pytest.approx(train(f"data {flags}")["test_loss"], rel=1e-4)
    assert train(f"site-{{rank}} {flags}", ranks=2)["model_hash"] == sites["model_hash"]
    write(CLEAN.replace("mass", "age"), "site-1")
    assert "site-1 has column 3 (age)" in refusal("train site-{rank}")


def test_a_grid_scales_each_run_as_train_does():
    flags = f"{write(with_column('id', range(60)))} --ignore id,mass --holdout 20% --method sgd"
    flags += " --step 1 --rounds 20"
    report(f"compare {flags} --seed 0,1 --threads 1 --format none --out grid")
    alone = train(f"{flags} --seed 1")
    assert f"{alone['train_loss']:.7g}"[:-1] in Path("grid/runs.csv").read_text()


NUMBERS = np.random.default_rng(0).integers(-99, 99, size=(40, 5)) / 4
NUMBERS[:, -1] = NUMBERS[:, 0] > 0
NUMBERS[3, 1] = np.nan


def test_npy_gives_the_model_of_the_same_table():
    np.savetxt("table", NUMBERS)
    expected = train(f"table {QUICK}")["model_hash"]
    np.save("f8", NUMBERS)
    np.save("f2", np.asfortranarray(NUMBERS, ">f2"))
    np.save("first", np.roll(NUMBERS, 1, axis=1).astype("f4"))
    np.save("X_train", NUMBERS[:, :-1])
    np.save("y_train", NUMBERS[:, -1] > 0)
    np.save("my-features", NUMBERS[:, :-1])
    np.save("my-labels", NUMBERS[:, -1:].astype("i8"))
    for data in "f8.npy", "f2.npy", "first.npy --label 1", "X_train.npy", "my-features.npy":
        assert train(f"{data} {QUICK}")["model_hash"] == expected
    np.save("marked", np.nan_to_num(NUMBERS, nan=-99.9).astype("f4"))
    assert train(f"marked.npy --missing=-99.9 {QUICK}")["model_hash"] == expected
    assert "row 4: the label in column 2 is missing" in refusal("train f8.npy --label 2")
    np.save("y_train", NUMBERS[1:, -1])
    assert "39 labels for the 40 rows" in refusal("train X_train.npy")
    np.save("words", np.array([["a", "b"]]))
    assert "no plain real numbers" in refusal("train words.npy")


def long_untidy_rows():
    """Over a megabyte, with late words and values, and a quoted cell that looks like rows."""
    rows = [[*row, "", "a note of some length"] for row in make_rows(30000)]
    for i in range(9000, len(rows), 97):
        rows[i][1] = ["teal", "", '"red"', " pink "][i % 4]
        rows[i + 1][4] = f"{i}.5"
        rows[i + 2][3] = ""
        rows[i + 3][5] = '"two\n1.0,red,2.0,cat,3.0,rows\nin one"'
        rows[i + 4][5] += "\n"
    return rows


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_threads_read_a_long_table_as_one_does(ending):
    rows, names = long_untidy_rows(), [*NAMES, "late", "note"]
    line = "train long.csv --label kind --ignore note --drop-unlabelled --rounds 3 --threads"
    text = text_of(rows, names=names)
    Path("long.csv").write_text(text, newline=ending)
    alone, together = (report(f"{line} {threads}") for threads in (1, 2))
    assert all(together[key] == alone[key] for key in ("model_hash", "train_loss"))
    Path("long.csv").write_text(
        text + "big,red,1,cat,1,x\n" + text_of(rows[:99], names=None), newline=ending
    )
    assert f"line {text.count(chr(10)) + 1}: 'big'" in refusal(f"{line} 3")
