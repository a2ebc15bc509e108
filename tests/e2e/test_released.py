"""The promises of docs/interface.md, against what each release offered and wrote."""

import collections
import json
import os
import shutil

import pytest

from support import BUILD, ROOT, need, released, released_bucket, released_runs
from support.annotations import annotations
from support.fleet import HOST, aws
from support.python import python

RELEASES = sorted(path for path in (ROOT / "tests/released").iterdir() if path.is_dir())
FIRST = ROOT / "tests/released/0.1.0"
SECOND = ROOT / "tests/released/0.2.0"


def each_with(name):
    """Runs a test for each release that has stored this file or folder."""
    return pytest.mark.parametrize("release", [each for each in RELEASES if (each / name).exists()],
                                   ids=lambda path: path.name)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_no_option_or_json_key_is_gone(release):
    promised = set((release / "interface.txt").read_text().splitlines())
    gone = sorted(promised - released.interface(release))
    assert promised and not gone, "\n".join(gone)


def test_no_json_key_of_a_command_that_runs_programs_is_gone(runner, stage):
    promised = {line for release in RELEASES for path in release.glob("runs.txt")
                for line in path.read_text().splitlines()}
    gone = released_runs.gone(promised, released_runs.keys(runner, stage))
    assert promised and not gone, "\n".join(gone)


def test_the_keys_that_depend_on_the_machine_are_there(ringside, workdir):
    check = json.loads(ringside.run("doctor", "--json").stdout)["checks"][0]
    assert set(check) >= {"name", "status", "detail", "cure"}
    ringside.run("suite", "--dir", "out", "--list", "-", input="true")
    then, now = (json.loads((folder / "summary.json").read_text())
                 for folder in (FIRST / "suite", workdir / "out"))
    assert set(now) >= set(then) and set(now["counts"]) >= set(then["counts"])
    assert set(now["tests"][0]) >= set(then["tests"][0])


def test_an_option_is_spelled_alike_in_every_command():
    spellings, meanings = collections.defaultdict(set), collections.defaultdict(set)
    for text in released.helps().values():
        for letter, name, value in released.options(text):
            spellings[name].add((letter, value))
            meanings[letter or name].add(name)
    assert spellings["--output"] == {("-o", "FILE")}
    assert not {key: found for key, found in [*spellings.items(), *meanings.items()]
                if len(found) > 1}


def test_the_header_keeps_its_functions_and_numbers(runner, build):
    runner.run(build("released_header.c"))


@each_with("scripts/api.c")
@pytest.mark.parametrize("header", ["its own", "today's"])
def test_a_program_for_the_header_is_heard(ringside, build, workdir, release, header):
    folder = release / "scripts" if header == "its own" else ROOT / "agent"
    source = shutil.copy(release / "scripts/api.c", workdir)
    program = build(source, f"-I{folder}", "-Wall", "-Werror")
    profile = ringside.record(program, options=["--mode", "custom,alloc", "--alloc-interval", 1])
    assert_tells_the_story(profile)
    assert profile.stacks("alloc_space", "allocation class=Row").total() == 96
    assert profile.stacks("inuse_space", "allocation class=Row").total() == 32


@each_with("scripts/module.py")
def test_a_program_for_the_python_module_is_heard(ringside, release):
    assert_tells_the_story(ringside.record(
        python("system"), release / "scripts/module.py", options=["--mode", "custom"],
        env={**os.environ, "PYTHONPATH": str(BUILD / "python")}))


def assert_tells_the_story(profile):
    assert profile.stacks("custom").total() == 111
    assert profile.stacks("custom", "endpoint=/shop").total() == 11
    assert profile.stacks("custom", f"trace id={5:032x}", f"span id={7:016x}",
                          f"local root span id={6:016x}").total() == 10
    assert {each.name: each.duration >= 1e6 for each in annotations(profile.path)[0]
            if each.category == "program"} == {"load": True, "query": True, "done": False}


@each_with("scripts/commands.sh")
def test_a_script_from_the_docs_works(ringside, runner, build, release):
    run = runner.run("sh", release / "scripts/commands.sh", release, build("allocates.c"),
                     env={**os.environ, "PATH": f"{ringside.path.parent}:{os.environ['PATH']}"})
    assert run.stdout == "all as documented\n"


@pytest.mark.parametrize("path", [path for release in RELEASES
                                  for path in released.stored_profiles(release)],
                         ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_profile_reads_as_it_always_did(path, workdir):
    rows = (line.split("\t") for line in (path.parent / "contents.txt").read_text().splitlines())
    expected = {key: json.loads(value) for name, key, value in rows if name == path.name}
    found = released.read_whole(path, workdir)
    assert expected and {key: found.get(key) for key in expected} == expected


@pytest.mark.parametrize("name, selection, total", [
    ("heap.pb.zst", ["--type=alloc_space", "--label=allocation class=shapes::Circle"], 208_000),
    ("heap.pb.zst", ["--type=inuse_objects", "--label=allocation class=Brief"], 0),
    ("suite", ["--type=inuse_space", "--label=allocation class=shapes::Circle"], 208_000),
    ("api.pb.zst", ["--type=custom", "--label=test=first"], 700),
    ("ruby.pb.zst", ["--type=alloc_objects", "--label=allocation class=String",
                     "--focus=Cart#total"], pytest.approx(400_000, rel=0.1)),
    ("dotnet.pb.zst", ["--type=exceptions", "--label=exception type=Shop.OutOfStock"], 3000),
    ("dotnet.pb.zst", ["--type=lock_waits", "--focus=EnterMonitor"], 10),
    ("agent.pb.zst", ["--focus=^heavy$"], pytest.approx(300e6, rel=0.1)),
    ("rotated", ["--focus=^heavy$"], pytest.approx(1125e6, rel=0.15)),
])
def test_a_stored_profile_says_what_its_program_did(name, selection, total):
    assert released.report("top", FIRST / name, *selection)["total"] == total


@pytest.mark.parametrize("name, selection, total", [
    ("events.pb.zst", ["--type=balance_writes"], 40),
    ("counters.pb.zst", ["--type=instructions"], pytest.approx(80_000, rel=0.01)),
    ("python.pb.zst", ["--label=task=busy request"], pytest.approx(200e6, rel=0.15)),
    ("python-heap.pb.zst", ["--type=inuse_objects", "--label=allocation class=Order"],
     pytest.approx(200_000, rel=0.3)),
    ("java-heap.pb.zst", ["--type=alloc_objects", "--label=allocation class=Known$Order"],
     pytest.approx(4_000_000, rel=0.15)),
    ("go.pb.zst", ["--label=tier=gold"], pytest.approx(600e6, rel=0.2)),
    ("go.pb.zst", ["--type=wall", "--label=job=audit"], pytest.approx(3e9, rel=0.15)),
    ("locks.pb.zst", ["--type=lock_blame", "--label=lock=ledger", "--focus=keep_long"],
     pytest.approx(1.8e9, rel=0.15)),
    ("cases", ["--label=test=with_unittest.Known.test_long"], pytest.approx(120e6, rel=0.15)),
    ("services", ["--label=unit=shop.service"], pytest.approx(2e9, rel=0.2)),
])
def test_a_profile_of_a_later_kind_says_what_its_program_did(name, selection, total):
    assert released.report("top", SECOND / name, *selection)["total"] == total


@each_with("agent.elf")
def test_stored_addresses_lead_to_the_same_instructions(release):
    function = released.annotated(release)["functions"][0]
    row, = (each for each in released.report("top", release / "agent.pb.zst")["functions"]
            if each["name"] == function["name"])
    assert sum(each["total"] for each in function["instructions"]) == row["total"] > 0


@each_with("bucket")
def test_a_stored_bucket_is_found_by_time_and_host(ringside, release):
    whole = released.report("top", release / "services")
    with released_bucket.serving(release / "bucket") as server:
        run = ringside.run("top", released_bucket.URL, "--json", "--label=host=example", "--from",
                           released_bucket.first_day(release / "bucket"), env=aws(server.url))
    assert json.loads(run.stdout)["total"] == whole["total"] > 0


@each_with("services")
def test_what_was_pushed_is_not_sent_again(ringside, workdir, release):
    spool = shutil.copytree(release / "services", workdir / "spool")
    offline = ringside.under(need("unshare"), "--user", "--map-root-user", "--net")
    push = ("push", spool, "--url", released_bucket.URL, "--timeout", "10ms")
    env = aws(f"http://{HOST}:{released_bucket.PORT}")
    offline.run(*push, env=env)
    min(spool.glob(".pushed-*/*")).unlink()
    offline.run(*push, env=env, status=2)


@each_with("interrupted")
def test_a_rotation_finishes_the_file_that_a_release_left_open(ringside, workdir, release):
    left, = shutil.copytree(release / "interrupted", workdir / "spool").iterdir()
    total = released.report("top", left)["total"]
    ringside.run("record", "--dir", "spool", "--rotate", "1m", "--", "true")
    finished, = left.parent.glob(f"{left.name.split('_')[0]}_*ms_*")
    assert not left.exists() and released.report("top", finished)["total"] == total > 0


@each_with("cases")
def test_a_suite_replaces_the_one_that_a_release_left(ringside, workdir, release):
    earlier = set(shutil.copytree(release / "cases", workdir / "out").glob("0*"))
    ringside.run("suite", "--dir", "out", "--list", "-", input="true")
    assert earlier and not any(path.exists() for path in earlier)
