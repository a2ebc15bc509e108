"""`top --by` with time, several keys, files, binaries and stacks."""

import collections
import json
import os
import random
import re

import pytest

from support import BUILD, ROOT, need, on_one_core
from support.host_profile import MS, SHOP, host, task
from support.pprof import START, Writer, field, zigzag
from support.terminal import Terminal

RELEASED = ROOT / "tests/released/0.1.0"
SECOND = 10**9


@pytest.fixture
def top(ringside, workdir):
    host().save(workdir / "host.pb")
    return lambda *words, **how: json.loads(ringside.run("top", "--json", *words, **how).stdout)


@pytest.fixture
def table(ringside, top):
    return lambda *words, **how: [" ".join(line.split()) for line in
                                  ringside.run("top", *words, **how).stdout.splitlines()]


def in_zone(zone):
    return {"env": {**os.environ, "TZ": zone, "LC_ALL": "C"}}


def totals(report):
    return {tuple(row["keys"].values()) if "keys" in row else row["value"]: row["total"] // MS
            for row in report["values"]}


def assert_rows_select_their_cost(top, report, *words, **how):
    assert sum(row["total"] for row in report["values"]) == report["total"] > 0
    for row in report["values"] + report["spikes"]:
        if row.get("recorded", True):
            selected = top(*words, "--from", row["from"], "--to", row["to"], **how)
            assert selected["total"] == row["total"], row
            own = {function["name"]: function["self"] for function in selected["functions"]}
            assert own.get(row["function"], 0) == row["function_self"] == max([0, *own.values()])


def test_a_spike_is_named_with_the_options_that_select_it(table, top):
    lines = table("host.pb", "--by", "time", **in_zone("UTC"))
    assert lines[2:4] == ["time total % top function", "+0.0s 110 ms 2.6% #### serve"]
    assert lines[13] == f"+5.0s 610 ms 14.5% {'#' * 20} vacuum"
    assert lines[-3:] == ["An interval of 500 ms usually costs 110 ms. 1 spike:",
                          "2.44 s in 2.00 s, 5.5 times the usual; 82.0% in vacuum",
                          "--from +5s --to +7s"]
    assert top("host.pb", *lines[-1].split())["total"] == 2440 * MS
    assert table("host.pb", "--by=time", "--ignore=vacuum")[-1].endswith("No spikes.")
    assert [row["from"] for row in top("host.pb", "--by=time", "-n2")["values"]] == ["+5s", "+5.5s"]


@pytest.mark.parametrize("zone", ["UTC", "XXX-5:45"])
def test_a_folder_goes_by_the_clock_and_its_gaps_are_no_idle_time(table, top, workdir, zone):
    (workdir / "day").mkdir()
    for number, second in enumerate([50, 0, 10]):
        host(START + second * SECOND).save(workdir / "day" / f"{number}.pb")
    words = "day", "--by", "time", "--interval", "1s"
    lines = table(*words, **in_zone(zone))
    assert lines[23] == ("08:00:20" if zone == "UTC" else "13:45:20") + " (not recorded)"
    assert lines[24].split()[0].endswith(":50")
    pasted = [line.split() for line in lines if line.startswith("--from")]
    assert [top("day", *options)["total"] for options in pasted] == [2440 * MS] * 3


@pytest.mark.parametrize("seed", range(3))
def test_every_row_is_what_its_range_selects(top, workdir, seed):
    """The files come in any order, so the intervals grow after samples have been placed."""
    dice = random.Random(seed)
    (workdir / "some").mkdir()
    for number, seconds in enumerate([0.2, 3, 9, 20]):
        profile = Writer("wall/nanoseconds", seconds=seconds, version=1,
                         start=START + dice.randrange(round(seconds * SECOND)))
        for _ in range(60):
            weight = dice.choice([10 * MS, 100 * MS, dice.randrange(4 * SECOND)])
            profile.event(dice.uniform(-0.01, seconds + 0.01), f"main;f{dice.randrange(4)}", weight)
        profile.save(workdir / "some" / f"{number}.pb")
    report = top("some", "--by=time")
    assert 15 < len(report["values"]) <= 41
    assert_rows_select_their_cost(top, report, "some")
    cut = top("some/3.pb", "--by=time", "--interval=2s", "--from=+1.95s", "--to=+8.05s")
    assert [row["from"] for row in cut["values"]] == ["+1.95s", "+2s", "+4s", "+6s", "+8s"]
    for row in cut["values"]:  # Events are kept to the microsecond.
        selected = top("some/3.pb", "--from", row["from"], "--to", row["to"])
        assert row["total"] == pytest.approx(selected["total"], abs=60_000)


@pytest.mark.parametrize("name, kind", [("agent.pb.zst", "wall"), ("rotated", "cpu"),
                                        ("heap.pb.zst", "alloc_space")])
def test_real_recordings_by_time(top, name, kind):
    words = RELEASED / name, "--type", kind
    assert_rows_select_their_cost(top, top(*words, "--by", "time"), *words)


def test_chance_in_sampling_makes_no_spike(top, workdir):
    dice = random.Random(1)
    for count in 10, 100, 1000:
        profile = Writer("cpu/nanoseconds", seconds=20, version=1)
        for _ in range(count):
            profile.event(dice.uniform(0, 20), "main", 10 * MS)
        assert top(profile.save(workdir / "noise.pb"), "--by=time")["spikes"] == []


def test_a_long_spike_stands_out_where_none_of_its_intervals_would(top, workdir):
    profile = Writer("cpu/nanoseconds", seconds=20, version=1)
    for second in range(20):
        for sample in range(10 if 8 <= second < 12 else 4):
            profile.event(second + sample / 10, "main", 10 * MS)
    spikes = top(profile.save(workdir / "slow.pb"), "--by=time", "--interval=1s")["spikes"]
    assert [(spike["from"], spike["to"]) for spike in spikes] == [("+8s", "+12s")]


def test_top_explains_unsampled_time_where_that_comes_first(ringside, workdir):
    for seen, is_explained in (1, True), (3, False):
        profile = Writer("cpu/nanoseconds").sample("[unsampled]", 2 * MS).sample("main", seen * MS)
        table = ringside.run("top", profile.save(workdir / "p.pb")).stdout
        assert ("higher --hz" in table) == is_explained


def test_memory_does_not_grow_with_the_files(runner, workdir):
    def peak(count):
        folder = workdir / str(count)
        folder.mkdir()
        for number in range(count):
            start = START + number * 10 * SECOND
            profile = Writer("cpu/nanoseconds", seconds=10, version=1, start=start)
            for function in range(100):
                profile.sample(f"main;f{function}", 200 * MS)
            profile.fields += field(2001, {
                1: 1, 3: start // 1000, 4: 499, 5: bytes(20_000), 6: bytes(range(100)) * 200,
                7: zigzag(MS) + bytes(19_999)})
            profile.save(folder / f"{number:03}.pb")
        run = runner.run(*on_one_core(), need("time"), "-f", "%M", BUILD / "ringside", "top",
                         folder, "--by=time")
        assert "No spikes" in run.stdout and "[no time]" not in run.stdout
        return int(run.stderr)

    assert peak(120) < peak(12) + 2048  # KiB


def test_files_without_a_timeline_count_in_an_interval_that_holds_them(table, top, workdir):
    (workdir / "go").mkdir()
    for minute in range(20):
        Writer("cpu/nanoseconds", seconds=10, start=START + minute * 60 * SECOND).sample(
            "main", SECOND).save(workdir / "go" / f"{minute:02}.pb")
    assert_rows_select_their_cost(top, top("go", "--by=time"), "go")
    words = "go/01.pb", "host.pb", "--by=time"
    (last,) = [row for row in top(*words)["values"] if row["start"] is None]
    assert last["total"] == SECOND and "[no time] 1.00 s 19.2% main" in table(*words)


@pytest.mark.parametrize("words, message", [
    ("stacks.folded --by time", "the input holds no times"),
    ("go.pb --by time", "no times of their own"),
    (f"{RELEASED}/heap.pb.zst --by time --type inuse_space", "use --type alloc_space"),
    ("host.pb --interval 1s", "--interval needs --by time"),
    ("host.pb --by time --interval 0", "the least is 1ms"),
    ("go.pb --by time --interval 1ms", "makes 200,000 intervals, and the limit is 100,000"),
    ("host.pb --by ,", "name a label"),
    ("host.pb --by unit,tiem", "did you mean 'time'?"),
    ("host.pb --by service", "in the label 'unit'"),
    ("host.pb --by pod", "the label 'cgroup' shows where they were"),
    ("go.pb --by unit", "ringside attach"),
    ("host.pb --unit nginx.service", "write --label unit=nginx.service"),
])
def test_a_mistake_is_explained(ringside, top, workdir, words, message):
    (workdir / "stacks.folded").write_text("main 1\n")
    Writer("cpu/nanoseconds", seconds=200).sample("main", 1).save(workdir / "go.pb")
    run = ringside.run("top", *words.split(), status=2)
    assert message in run.stderr and not run.stdout


def test_a_host_by_unit(table):
    assert "--by unit" in table("host.pb")[-1]
    assert table("host.pb", "--by", "unit")[2:6] == [
        "total % unit", "2.40 s 57.1% postgresql.service", "1.40 s 33.3% nginx.service",
        "400 ms 9.5% [no unit]"]


def test_several_keys(table, top):
    report = top("host.pb", "--by", "unit,process name")
    assert report == top("host.pb", "--by", "Unit", "--by", " process name, unit,")
    assert report["by"] == ["unit", "process name"]
    assert list(totals(report).items()) == [
        (("postgresql.service", "vacuum"), 2000), (("nginx.service", "nginx"), 1400),
        (("postgresql.service", "postgres"), 400), ((None, "shop"), 300), ((None, "logs"), 60),
        ((None, "kworker"), 40)]
    assert table("host.pb", "--by=time,unit", "--interval=5s", "-n2", **in_zone("UTC"))[3:9] == [
        "+0s 700 ms 16.7% ###### nginx.service serve", "200 ms 4.8% ## [no unit] render",
        f"+5s 2.20 s 52.4% {'#' * 20} postgresql.service vacuum",
        "700 ms 16.7% ###### nginx.service serve", "", "2 more; -n 0 shows all."]


def test_each_row_has_the_stacks_that_its_label_selects(table, top):
    for row in top("host.pb", "--by", "process name", "--stacks")["values"]:
        assert row["stacks"] == top("host.pb", "--stacks",
                                    f"--label=process name={row['value']}")["stacks"]
    lines = table("host.pb", "--by=unit", "--stacks")
    assert lines[4].startswith("2.00 s in stack ") and lines[5:7] == ["vacuum", "main"]
    row = top("host.pb", "--by=time", "--stacks")["values"][10]
    assert row["stacks"] == top("host.pb", "--stacks", "--from=+5s", "--to=+5.5s")["stacks"]


@pytest.mark.parametrize("key", ["file", "binary"])
def test_files_and_binaries_have_their_functions_own_cost(top, key):
    expected = collections.Counter()
    for function in top(RELEASED / "agent.pb.zst")["functions"]:
        expected[function[key] or None] += function["self"]
    rows = top(RELEASED / "agent.pb.zst", "--by", key)["values"]
    assert len(rows) > 1 and {row["value"]: row["total"] for row in rows} == +expected


@pytest.mark.parametrize("key", ["file", "binary", "time", "a,b"])
def test_a_label_comes_before_another_reading_of_its_key(top, workdir, key):
    Writer("cpu/nanoseconds").sample("main", 5 * MS, a="1", b="2", **{key: "x"}).save(
        workdir / "own.pb")
    assert totals(top("host.pb", "own.pb", "--by", key)) == {None: 4200, "x": 5}


def test_containers(ringside, table, top, workdir):
    assert f"300 ms 7.1% {SHOP[:12]}" in table("host.pb", "--by=container")
    run = ringside.run("top", "host.pb", f"--label=container={SHOP[:12]}")
    assert run.stdout.startswith("cpu: 300 ms") and not run.stderr

    twin, outer = SHOP[:13] + "0" * 51, "e" * 64
    profile = host().event(1, "main", MS, **task(50, "twin", container=twin))
    profile.metadata(container=outer).save(workdir / "in.pb")
    assert totals(top("in.pb", "--by=container")) == {outer: 3900, SHOP: 300, twin: 1}
    assert [line.split()[-1] for line in table("in.pb", "--by=container")[3:]] == [
        outer[:14], SHOP[:14], twin[:14]]
    for name, cost in (SHOP, 300), (outer[:12], 3900):
        assert top("in.pb", f"--label=container={name}")["total"] == cost * MS


def test_long_and_odd_names_stay_text_and_fit_the_terminal(ringside, workdir):
    name = "a\x1b[2J\u202e\n" + "long" * 50
    host().event(2, name, SECOND, unit=name).save(workdir / "odd.pb")
    with Terminal(columns=80) as terminal:
        screen = terminal.read_until_end(
            ringside.start("top", "odd.pb", "--by=time,unit,cgroup", **terminal.popen_options()))
    screen = re.sub(r"\x1b\[\d+m", "", screen)
    assert "[2J" in screen and not re.search("[\x1b\u202e]", screen)
    assert max(map(len, screen.splitlines())) == 80
