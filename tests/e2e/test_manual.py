"""What the README and docs/ name is there: pages, headings, options, make targets and files."""

import re

import pytest

from support import ROOT, released

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)


def each(pattern, keep_examples=True):
    """(page, match) for the whole manual."""
    found = [(page, match) for page in PAGES for match in re.finditer(
        pattern, page.read_text() if keep_examples else FENCED.sub("", page.read_text()))]
    assert found
    return found


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken, reached = [], set()
    for page, link in each(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", keep_examples=False):
        target = (page.parent / link[1]).resolve() if link[1] else page
        if not target.exists() or (link[2] and link[2] not in anchors(target)):
            broken.append(f"{page.name}: {link[0]}")
        if page.name == "README.md":
            reached.add(target)
    assert not broken
    assert not {page.name for page in PAGES[1:] if page not in reached}


@pytest.fixture(scope="module")
def options():
    return {command: {word for letter, name, _ in released.options(text) for word in (letter, name)}
            for command, text in released.helps().items()}


def test_every_command_has_the_options_that_it_is_shown_with(options):
    shown = each(rf"(?:ringside |`)({'|'.join(options)})((?: (?!-- )(?:'[^'\n]*'|[^\s`|#&;]+))*)")
    assert not [f"{page.name}: {line[0]}" for page, line in shown
                if set(re.findall(r" (--[\w-]+|-[a-zA-Z]\b)", re.sub("'[^']*'", "", line[2])))
                - options[line[1]]]
    assert {line[1] for page, line in shown if page.name == "README.md"} == set(options)


def test_every_option_is_in_the_manual(options):
    named = {option[0] for page, option in each(r"--?[a-zA-Z][\w-]*") if page.parent.name == "docs"}
    letters = {name: letter for text in released.helps().values()
               for letter, name, _ in released.options(text)}
    assert not {name for name, letter in letters.items() if not {name, letter} & named}


def test_every_make_target_is_there():
    files = [ROOT / "Makefile", *ROOT.glob(".ci/*.mk"), *ROOT.glob("packaging/*.mk"),
             *ROOT.glob("t*/**/*.mk")]
    rules = re.findall(r"^([\w -]+):", "".join(file.read_text() for file in files), re.MULTILINE)
    ours = {target for rule in rules for target in rule.split()} | {"check"}  # A user's own.
    assert not [f"{page.name}: {target[0]}" for page, target in each(r"`make ([a-z][\w-]*)")
                if target[1] not in ours]


def test_every_source_file_is_there():
    folders = "agent|collector|common|gem|packaging|tests|tools|\\.ci"
    assert not [f"{page.name}: {path[0]}" for page, path in each(rf"`((?:{folders})/[a-z\d_./-]*)`")
                if not (ROOT / path[1]).exists()]
