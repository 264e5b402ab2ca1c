"""Whatever the docs point to exists."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SOURCE_FOLDERS = ("apps", "benchmarks", "docker", "docs", "locpromo", "static", "templates", "tests", ".ci")
SOURCE_SUFFIXES = (".py", ".js", ".html", ".css")
MADE_BY_THE_READER = {"locpromo/engine/influence/mutual.py"}  # in CONTRIBUTING.md's example

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline_tokens(page):
    return [child for token in tokens(page) for child in token.children or ()]


def links(page):
    """List the (file, anchor) of each relative link and image."""
    addresses = [token.attrGet("href") or token.attrGet("src") for token in inline_tokens(page)]
    parts = [address.partition("#") for address in addresses if address and "://" not in address]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    """List a page's headings, as GitHub spells them in a link."""
    parsed = tokens(page)
    headings = [parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


@every_page
def test_the_source_files_that_a_page_names_exist(page):
    """So that this can be checked, pages give a source file's whole path."""
    words = {token.content for token in inline_tokens(page) if token.type == "code_inline"}
    paths = {
        word
        for word in words - MADE_BY_THE_READER
        if re.fullmatch(r"[a-z_.][a-z0-9_./-]*", word)  # capitals mark a placeholder
        and (word.endswith(SOURCE_SUFFIXES) or ("/" in word and word.split("/")[0] in SOURCE_FOLDERS))
    }
    in_each_app = {path for path in paths if "/" not in path and any(ROOT.glob(f"apps/*/{path}"))}
    assert [path for path in paths - in_each_app if not (ROOT / path).exists()] == []


def test_every_page_and_picture_is_linked_from_another_page():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert {path for path in ROOT.glob("docs/**/*") if path.is_file()} - linked == set()


def test_the_pages_that_the_code_names_exist():
    sources = [
        path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".yaml")
    ]
    for source in sources:
        for name, anchor in re.findall(r"\b(docs/[\w/]+\.md)(?:#([\w-]+))?", source.read_text()):
            assert (ROOT / name).exists(), f"{source} names {name}"
            assert not anchor or anchor in anchors(ROOT / name), f"{source} names {name}#{anchor}"
