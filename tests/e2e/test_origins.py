"""Reports over profiles of which only some have a host or a version as metadata."""

import json

import pytest

from support.pprof import START, Writer, field


def save(workdir, number, seconds, labels=None, **metadata):
    writer = Writer("cpu/nanoseconds", seconds=seconds, version=1, start=START + number * 10**11)
    writer.fields += field(2003, {1: writer.string("host"), 2: writer.string("vm")})
    writer.metadata(**metadata).sample("main;work", seconds * 10**9, **labels or {})
    writer.save(workdir / f"{number}.pb")


@pytest.fixture
def fleet(workdir):
    save(workdir, 0, 10)
    save(workdir, 1, 1, host="web1", version="8")
    save(workdir, 2, 20)
    save(workdir, 3, 2, host="web2", version="9")
    return workdir


def test_info_lists_the_hosts_that_top_does(ringside, fleet):
    rows = json.loads(ringside.run("top", fleet, "--by", "host", "--json").stdout)["values"]
    assert {row["value"] for row in rows} == {"vm", "web1", "web2"}
    lines = ringside.run("info", fleet).stdout.splitlines()
    assert [line.split(None, 1)[1] for line in lines if line.startswith("  host ")] == [
        "vm, web1, web2"]


def test_profiles_without_the_key_add_no_time(ringside, fleet):
    Writer("alloc_space/bytes", seconds=5).sample("main", 1).save(fleet / "0.pb")
    for version, heading in ("8", "over 1.00 s\n"), ("9", "over 2.00 s\n"):
        assert heading in ringside.run("top", fleet, "--label", f"version={version}").stdout
    done = ringside.run("diff", fleet, "--before", "version=8", "--after", "version=9")
    assert "scaled by 0.5" in done.stderr and "of a test" not in done.stdout


def test_a_label_of_samples_keeps_idle_time_but_not_in_scaling(ringside, workdir):
    save(workdir, 0, 10)
    save(workdir, 1, 1, {"version": "8"})
    save(workdir, 2, 2, version="9")
    assert "from 2 files" in ringside.run("top", "0.pb", "1.pb", "--label", "version=8").stdout
    done = ringside.run("diff", workdir, "--before", "version=8", "--after", "version=9")
    assert "scaled by 0.5" in done.stderr


@pytest.mark.parametrize("source", [".", "0.pb"])
def test_a_version_that_no_profile_has(ringside, fleet, source):
    said = ringside.run("diff", source, "--before", "version=7", "--after", "version=8",
                        status=2).stderr
    assert "no profile has version=7" in said and "--label" not in said and "scaled" not in said
