"""`make install` gives a command that finds its agent; `make uninstall` takes it all away."""

import pytest

from support import BUILD, ROOT
from support.ringside import Ringside


# The loader splits its list of preloads at spaces, so from such a path the agent cannot be loaded.
@pytest.mark.parametrize("folder, engine", [("staged", "agent"), ("staged here", "kernel")])
def test_install_record_uninstall(runner, build, workdir, folder, engine):
    staged = workdir / folder
    make = ["make", "-C", ROOT, "--assume-old=all", f"BUILD={BUILD}", f"DESTDIR={staged}",
            "PREFIX=/opt/tools"]
    runner.run(*make, "install")
    assert (staged / "opt/tools/lib/ringside/libringside-agent.so").is_file()

    link = workdir / "ringside"
    link.symlink_to(staged / "opt/tools/bin/ringside")
    profile = Ringside(link, runner).as_user().record(build("ending.c"))
    assert profile.info["engine"] == engine
    assert ("has a space" in profile.stderr) == (engine == "kernel")
    assert profile.stacks().share("main", "work") > 0.9

    runner.run(*make, "uninstall")
    assert not [path for path in staged.rglob("*") if path.is_file()]


def test_a_missing_agent_is_named(staged_command, runner, workdir):
    runner.run("cp", staged_command, "ringside")
    alone = Ringside(workdir / "ringside", runner)
    done = alone.run("record", "--engine", "agent", "--", "true", status=125)
    assert "libringside-agent.so" in done.stderr


def test_attach_needs_no_agent(staged_command, runner, build, workdir):
    runner.run("cp", staged_command, "ringside")
    alone = Ringside(workdir / "ringside", runner)
    assert alone.attach_from_go(build("waits.c")).stacks().through("in_compute")
