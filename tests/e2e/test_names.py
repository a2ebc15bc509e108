"""Each function has a row of its own, and the name in that row selects it."""

import json
import re

import pytest

from support import PROGRAMS, need, noisy
from support.dotnet import build_dotnet
from support.pprof import Writer, field, go_top
from support.truth import figures

NAMES = PROGRAMS / "names"


def rows(ringside, *arguments):
    report = json.loads(ringside.run("top", "--json", *arguments).stdout)
    totals = {row["name"]: row["total"] for row in report["functions"]}
    assert len(totals) == len(report["functions"])
    return totals


def selected(ringside, *arguments):
    return json.loads(ringside.run("top", "--json", *arguments).stdout)["total"]


def assert_rows_are_true(ringside, profile, truths):
    """`truths` has, for each row, the figures of the program that add up to it."""
    totals, measured = rows(ringside, profile.path), figures(profile.stdout)
    assert set(truths) <= set(totals)
    for name in truths:
        assert selected(ringside, profile.path, "--focus", name) == totals[name], name
    with noisy():
        for name, parts in truths.items():
            truth = sum(measured[part] for part in parts.split())
            assert totals[name] == pytest.approx(truth, rel=0.15), name
    return totals


@pytest.mark.parametrize("compiler, lambdas", [
    ("g++", ("pipeline::{lambda#1}::operator()", "pipeline::{lambda#2}::operator()")),
    ("clang++-22", ("pipeline()::$_0::operator()", "pipeline()::$_1::operator()"))])
def test_overloads_and_inlined_lambdas(ringside, build, compiler, lambdas):
    profile = ringside.record(build("names/overloads.cc", compiler=compiler))
    assert_rows_are_true(ringside, profile, {
        "Matrix::add(int)": "whole", "Matrix::add(double)": "real", "Matrix::operator[]": "index",
        "Matrix::operator*": "product", lambdas[0]: "light", lambdas[1]: "heavy",
        "both_ways<long>": "inlined called"})


@pytest.mark.parametrize("flags, places", [
    ((), ("orders.c", "users.c", "shop.c")),
    (("-flto",), ("orders.c", "users.c", "shop.c")),
    (("-g0",), ("orders.c", "users.c", "shop")),
    (("-g0", "-fuse-ld=lld"), ("orders.c", "users.c", "shop"))])
def test_static_functions_and_clones(ringside, runner, build, flags, places):
    program = build("names/shop.c", NAMES / "orders.c", NAMES / "users.c", "-fipa-cp-clone", *flags)
    if "-flto" not in flags:
        symbols = runner.run(need("nm"), program).stdout
        assert "handler.constprop" in symbols and re.search(r"checked\S*\.cold", symbols)
    handlers = {f"handler ({place})": place.split(".")[0] for place in places}
    totals = assert_rows_are_true(ringside, ringside.record(program),
                                  {**handlers, "checked": "checked"})
    assert {name for name in totals if re.match("handler|checked", name)} == {*handlers, "checked"}


def test_javascript_functions_in_two_files(ringside, workdir):
    for name, rounds in ("orders", 1), ("users", 2):
        (workdir / f"{name}.js").write_text(f"""exports.handler = function handler() {{
            const start = process.cpuUsage();
            while (process.cpuUsage(start).user < {rounds}e5) for (let i = 0; i < 1e5; i++);
        }};""")
    profile = ringside.record(need("node"), "-e",
                              "require('./orders').handler(); require('./users').handler()")
    report = json.loads(ringside.run("top", "--json", profile.path).stdout)
    assert {row["name"]: row["file"] for row in report["functions"]
            if row["plain_name"] == "handler"} == {
        f"handler ({name})": str(workdir / name) for name in ("orders.js", "users.js")}


class Functions(Writer):
    """A profile with one sample in each function, whose value is the next power of two."""

    def __init__(self, first_value=1):
        super().__init__("cpu/nanoseconds")
        self._value = first_value

    def add(self, name, file="", line=0, symbol="", binary="", build_id="", managed=False):
        number, text = self._value, self.string
        self.fields += field(3, {1: number, 5: text(binary), 6: text(build_id), 7: 1})
        self.fields += field(5, {1: number, 2: text(name), 3: text(symbol), 4: text(file), 5: line})
        self.fields += field(4, {1: number, 2: number, 4: {1: number, 2: line}, 2000: 3 * managed})
        self.fields += field(2, {1: number, 2: number})
        self._value *= 2
        return self


NAMESAKES = {
    "handler (orders.js)": ("handler", "/app/orders.js", 1),
    "handler (users.js)": ("handler", "/app/users.js", 1),
    "load (a/lib/index.js)": ("load", "/app/a/lib/index.js", 1),
    "load (b/lib/index.js)": ("load", "/app/b/lib/index.js", 1),
    "run (jobs.js:1)": ("run", "/app/jobs.js", 1),
    "run (jobs.js:12)": ("run", "/app/jobs.js", 12),
    "main (client)": ("main", "", 0, "main", "/bin/client"),
    "main (server)": ("main", "", 0, "main", "/bin/server"),
    "Pot::get()": ("Pot::get", "", 0, "_ZN3Pot3getEv", "/bin/server"),
    "Pot::get() const": ("Pot::get", "", 0, "_ZNK3Pot3getEv", "/bin/server"),
    "put(char const*) (a.cc)": ("put", "/a.cc", 3, "_ZL3putPKc"),
    "put(char const*) (b.cc)": ("put", "/b.cc", 3, "_ZL3putPKc"),
    "put(int)": ("put", "/b.cc", 9, "_ZL3puti"),
}
AWKWARD = ["[kernel]", "[libc.so.6]", "Pot::operator()", "Pot::operator*", "Pot::operator*=",
           "Pot::operator[]", "Pot::operator||", "main.(*Pot).Boil", "main.Map[...]", "Set#|",
           "Array#empty?", "Array#empty", "(script a.js)", "app+0x1a0", "drop<[u8; 4]>", "a\tb[0]",
           "Main$1.run"]


@pytest.fixture
def namesakes(workdir):
    profile = Functions()
    for function in NAMESAKES.values():
        profile.add(*function)
    return profile.save(workdir / "namesakes.pb")


def test_namesakes_are_apart_in_every_report(ringside, runner, workdir, namesakes):
    expected = {name: 2**number for number, name in enumerate(NAMESAKES)}
    assert rows(ringside, namesakes) == expected
    assert {frames[0]: n for frames, n in ringside.read(namesakes).stacks().items()} == expected
    for command in (["tree", "--min=0"], ["top", "--stacks", "-n0"], ["list", "-n0", "."],
                    *(["convert", "-o-", "--format", f] for f in ("speedscope", "cpuprofile",
                                                                  "firefox"))):
        text = ringside.run(*command, namesakes).stdout
        assert [name for name in expected if name not in text] == [], command

    ringside.run("convert", namesakes, "-o", "out.pb.gz")
    assert {name: cost[1] for name, cost in go_top(runner, "out.pb.gz", "cpu").items()} == expected
    original, exported = (json.loads(ringside.run("top", "--stacks", "--json", path).stdout)
                          for path in (namesakes, "out.pb.gz"))
    assert exported == original


def test_a_pasted_name_selects_its_function_in_whichever_file(ringside, workdir):
    """Each function is in a file of its own, so no file shows that a name needs more."""
    functions = [*NAMESAKES.values(), *((name,) for name in AWKWARD)]
    (workdir / "all").mkdir()
    for number, function in enumerate(functions):
        Functions(2**number).add(*function).save(workdir / "all" / f"{number}.pb")
    totals = rows(ringside, "all")
    assert len(totals) == len(functions)
    del totals["Array#empty"]  # As an expression, it is a part of "Array#empty?" too.
    for name, total in totals.items():
        assert selected(ringside, "all", "--focus", name) == total, name
        assert selected(ringside, "all", "--ignore", name) == 2**len(functions) - 1 - total, name
        assert ringside.run("list", name, "all").stdout.count(f"%  {name}\n") == 1 or "\t" in name
    for line in ringside.run("convert", "all", "--format=folded", "-o-").stdout.splitlines():
        name, value = line.rsplit(" ", 1)
        if name not in totals and name != "Array#empty":
            assert selected(ringside, "all", "--focus", name) == int(value), name


@pytest.mark.parametrize("pattern, names", [
    ("handler", "handler"), ("^handler$", "handler"), ("^(run|load)$", "run load"),
    ("u[nt]", "run put"), ("^main$", "main"), ("get$", "Pot::get"),
    ("[hP]", "handler Pot::get"), ("(and)", "handler"), ("ma?in$", "main"), ("server|orders", ""),
    (r"^handler \(users\.js\)$", "users"), ("handler (use...", "users"),
    ("run (jobs.js:12) (3 deep)", ":12")])
def test_other_patterns(ringside, namesakes, pattern, names):
    assert selected(ringside, namesakes, "--focus", pattern) == sum(
        2**number for number, name in enumerate(NAMESAKES)
        if any(word in name for word in names.split()))


def test_what_is_one_function_keeps_one_row(ringside, workdir):
    profile = Functions()
    for release, line in ("20310309140500", 3), ("20310310093000", 7):
        profile.add("deployed", f"/srv/{release}/a.rb", line, managed=True)
        profile.add("rebuilt", f"/tmp/build{line}/a.c", line, binary="/bin/app", build_id=release)
        profile.add("shared", "/src/shared.h", 5, binary=f"/bin/app{line}")
    for name in "parse", "parse.part.0", "parse.cold", "parse.constprop.0.isra.0", "parse.llvm.77":
        profile.add(name)
    profile.add("Pot::boil(int)").add("Pot::boil(int) [clone .cold]")
    profile.add("main.cold").add("main.part")  # Go's.
    assert rows(ringside, profile.save(workdir / "one.pb")) == {
        "deployed": 0b1001, "rebuilt": 0b10010, "shared": 0b100100, "parse": 0b11111 << 6,
        "Pot::boil(int)": 0b11 << 11, "main.cold": 1 << 13, "main.part": 1 << 14}
    assert selected(ringside, "one.pb", "--focus", "^parse$") == 0b11111 << 6


def test_templates_of_a_new_clang(ringside, build):
    profile = ringside.record(build("names/scale.cc", "-std=c++20", compiler="clang++-22"))
    stacks = profile.stacks()
    assert not [name for frames in stacks for name in frames if name.startswith("_Z")]
    with noisy():
        assert stacks.share("main", "kitchen::weigh<long>", "kitchen::scale<long, 0>") > 0.7


def assert_overloads(ringside, profile, plain_name, parameters):
    report = json.loads(ringside.run("top", "--json", profile.path).stdout)["functions"]
    totals = {row["name"]: row["total"] for row in report if row["plain_name"] == plain_name}
    assert set(totals) == {plain_name + each for each in parameters}
    for name, total in totals.items():
        assert selected(ringside, profile.path, "--focus", name) == total


def test_overloads_in_java(ringside, runner):
    runner.run(need("javac"), "-d", ".", NAMES / "Overloads.java")
    assert_overloads(ringside, ringside.record(need("java"), "Overloads"), "Overloads.work",
                     ["(int)", "(String[], double)"])


def test_overloads_in_dotnet(ringside, stage):
    assert_overloads(ringside, ringside.record(*build_dotnet("Overloads", stage)), "Overloads.Work",
                     ["(unsigned int32)", "(List<String>, TimeSpan)"])


def test_a_function_does_not_call_its_own_part(ringside, runner, build):
    program = build("names/parts.c")
    assert "twice.part.0" in runner.run(need("nm"), program).stdout
    stacks = ringside.record(program).stacks()
    assert stacks.through("main", "twice") and not stacks.through("twice", "twice")
    assert stacks.through("recursive", "recursive") and not stacks.through(*["recursive"] * 3)


def test_diff_finds_namesakes_that_moved(ringside, workdir):
    """Each `run` moves to its neighbour's line, and the later side lacks the first one."""
    before, after = Functions(), Functions(2)
    for line in 3, 4, 9, 20:
        before.add("run", "/old/jobs.js", line)
        if line > 3:
            after.add("run", "/new/jobs.js", line + 1)
    for profile, folder in (before, "old"), (after, "new"):
        profile.add("handler", f"/{folder}/orders.js", 1).add("handler", f"/{folder}/users.js", 1)
        profile.add("main", binary=f"/bin/{folder}").save(workdir / f"{folder}.pb")

    def compare(*options):
        return json.loads(ringside.run("diff", "--json", "old.pb", "new.pb", *options).stdout)

    totals = {row["name"]: row["total"] for row in compare()["functions"]}
    assert sorted((total["before"], total["after"]) for total in totals.values()) == [
        (1, 0), *((2**number, 2**number) for number in range(1, 7))]
    for name, total in totals.items():
        focused = compare("--focus", name)
        assert {side: focused[side] for side in total} == total, name
