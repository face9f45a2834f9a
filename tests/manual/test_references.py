"""What the docs point to is there."""

import re

from guides import PAGES, ROOT
from running import run


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def found_in_pages(pattern):
    found = [(page, match) for page in PAGES for match in re.findall(pattern, page.read_text())]
    assert found
    return found


def test_links_and_anchors_resolve():
    for page, link in found_in_pages(r"\]\((?!https?:)([^)\s]+)\)"):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), (page.name, link)
        assert not anchor or anchor in anchors_of(target), (page.name, link)


def test_the_readme_lists_every_page():
    text = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in text] == []


def test_named_files_exist():
    folders = "bench|cli|examples|fuzz|include|python|scripts|src|tests"
    for page, path in found_in_pages(rf"[` ]((?:{folders})/[\w/.*-]*[\w/])"):
        assert any(ROOT.glob(path.replace("NAME", "*"))), (page.name, path)


def test_named_make_targets_exist():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for page, target in found_in_pages(r"(?:`|\n    )make ([a-z][\w-]*)"):
        assert target in targets, (page.name, target)


def test_every_option_of_the_command_is_documented():
    mentioned = {option for _, option in found_in_pages(r"--[a-z][a-z0-9-]*")}
    for command in "train", "predict", "compare", "zoo", "plan", "bench":
        options = set(re.findall(r"--[a-z][a-z0-9-]*", run(f"{command} --help").stdout))
        assert options - mentioned == set()
