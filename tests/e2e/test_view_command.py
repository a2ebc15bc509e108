"""`ringside view`: where its page goes, and which source files get into it."""

import os

import pytest

from support import wait_until
from support.page import description
from support.pprof import Writer, field

NO_DESKTOP = {name: value for name, value in os.environ.items()
              if name not in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")}


@pytest.fixture
def project(workdir):
    """A folder with code and with secrets, and more code beside it."""
    folder = workdir / "project"
    (folder / ".private").mkdir(parents=True)
    for name in "main.c", "password.txt", ".private/key.py", "../outside.c", "../project-2.c":
        (folder / name).write_text("".join(f"line {number}\n" for number in range(1, 101)))
    (folder / "link.c").symlink_to(workdir / "outside.c")
    (folder / "disguised.c").symlink_to(folder / "password.txt")
    os.mkfifo(folder / "pipe.c")
    with open(folder / "huge.c", "w") as huge:
        huge.truncate(1 << 30)
    return folder


@pytest.fixture
def quote(ringside, project):
    """Views a profile that names line 50 of `path`. Gives the lines quoted, and what was said."""
    def run(path, *options, host=os.uname().nodename, **how):
        profile = Writer("cpu/nanoseconds", source=str(path), version=1).sample("main:50", 1)
        profile.fields += field(2003, {1: profile.string("host"), 2: profile.string(host)})
        page = project / "page.html"
        said = ringside.run("view", profile.save(project / "in.pb"), "-o", page, *options,
                            **{"cwd": project, **how}).stderr
        return [text for file in description(page)["sources"]
                for text in file["lines"].values()], said
    return run


def test_only_the_lines_near_a_sample_are_quoted(quote, project):
    lines, said = quote(project / "main.c")
    assert lines == [f"line {number}" for number in range(46, 55)]
    assert "quotes 1 source file" in said
    assert not quote(project / "main.c", "--no-source")[0]


@pytest.mark.parametrize("name", ["password.txt", ".private/key.py", "../outside.c", "link.c",
                                  "../project-2.c", "disguised.c", "pipe.c", "huge.c"])
def test_a_profile_cannot_ask_for_other_files(quote, project, name):
    assert not quote(project / name)[0]
    assert not quote(name, "--source-dir", project)[0]


def test_a_profile_from_elsewhere_gets_only_what_the_user_allows(quote, project):
    lines, said = quote(project / "main.c", host="another-host")
    assert not lines and "--source-dir" in said
    assert quote("/their/build/main.c", "--source-dir", project, host="another-host")[0]


def test_the_home_folder_is_never_the_default(quote, project):
    assert not quote(project / "main.c", env={**NO_DESKTOP, "HOME": str(project)})[0]
    assert not quote(project / "main.c", cwd="/")[0]


def test_the_page_opens_in_a_browser_when_there_is_one(ringside, workdir):
    (workdir / "in.folded").write_text("main 1\n")
    assert "open it in a browser" in ringside.run("view", "in.folded", env=NO_DESKTOP).stderr
    browser, opened = workdir / "browser", workdir / "opened"
    browser.write_text('#!/bin/sh\necho "$1" >>opened\n')
    browser.chmod(0o755)
    with_browser = {**NO_DESKTOP, "BROWSER": str(browser)}
    ringside.run("view", "in.folded", "-o", "quiet.html", env=with_browser)
    ringside.run("view", "in.folded", env=with_browser)
    assert wait_until(lambda: opened.exists() and opened.read_text(), "the browser") \
        == f"{workdir / 'ringside.html'}\n"


def test_wrong_usage_writes_nothing(ringside, workdir):
    (workdir / "in.folded").write_text("main 1\n")
    assert "not a folder" in ringside.run("view", "in.folded", "--source-dir=no", status=2).stderr
    assert "no/a.html" in ringside.run("view", "in.folded", "-o", "no/a.html", status=2).stderr
    ringside.run("view", "absent.pb", status=2)
    assert [path.name for path in workdir.iterdir()] == ["in.folded"]


@pytest.mark.parametrize("command", [["view", "in.folded"], ["diff", "in.folded", "in.folded"]])
def test_a_page_never_replaces_a_profile(ringside, workdir, command):
    (workdir / "in.folded").write_text("main 1\n")
    assert ".html" in ringside.run(*command, "-o", "in.folded", status=2).stderr
    assert (workdir / "in.folded").read_text() == "main 1\n"
