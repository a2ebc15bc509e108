"""The viewer's other pages in a real browser: a comparison, and a suite."""

from support import BUILD
from support.pprof import Writer, field

MS = 10**6


def run_of(costs, run=1):
    profile = Writer("cpu/nanoseconds", version=1)
    profile.fields += field(11, {1: profile.string("cpu"), 2: profile.string("nanoseconds")})
    profile.fields += field(12, MS)
    profile.fields += field(2003, {1: profile.string("run"), 2: profile.string(str(run))})
    for name, cost in costs.items():
        profile.sample(f"main;{name}", cost * MS, test="only")
    return profile


def test_a_comparison_of_live_heaps(ringside, page, workdir):
    for name, seconds, size in ("before", 1, 300), ("after", 2, 500):
        Writer("inuse_space/bytes", seconds=seconds, version=1).sample("main;kept", size).save(
            workdir / f"{name}.pb")
    ringside.run("diff", "before.pb", "after.pb", "-o", "diff.html")
    page.open(workdir / "diff.html")
    assert page.text("#total").startswith("300 B → 500 B")


def test_a_comparison(ringside, page, workdir):
    (workdir / "before").mkdir()
    for run, slower in (1, 290), (2, 310):
        costs = {"steady": 400, "slower": slower, "gone": 200}
        run_of(costs, run).save(workdir / f"before/{run}.pb")
    run_of({"new": 100, "slower": 600, "steady": 410}).save(workdir / "after.pb")
    ringside.run("diff", "before", "after.pb", "-o", "diff.html")
    page.open(workdir / "diff.html")

    assert page.text("#title") == "before (mean of 2 runs) → after.pb"
    assert page.text("#total") == "900 ms → 1.11 s +210 ms +23.3%"
    changes = {name: change for name, (_, change, _) in page.figures().items()}
    assert list(changes.items()) == [("slower", 300 * MS), ("gone", -200 * MS), ("new", 100 * MS),
                                     ("steady", 10 * MS), ("main", 0)]
    assert page.tip_at(page.in_graph(2, 0.9)) == (
        "gone", {"Before": "200 ms", "After": "0 ns", "Change": "−200 ms · gone"})
    slower, steady, gone = (page.graph_colour(2, share) for share in (0.2, 0.6, 0.9))
    assert slower[0] > slower[2] + 100 and gone[2] > gone[0] + 100
    assert abs(steady[0] - steady[2]) < 20  # Grey: 10 in 400 samples is noise.

    page.choose("#widths", "before")
    assert [page.tip_at(page.in_graph(2, share))[0] for share in (0.4, 0.7, 0.99)] \
        == ["steady", "slower", "gone"]


def test_a_suite_leads_from_its_table_to_each_graph(runner, build, page, workdir):
    program = build("suite_page.c", BUILD / "libringside.a", "-ljson-c", "-lz", "-lm", "-lxxhash")
    index = workdir / "index.html"
    index.write_text(runner.run(program).stdout)
    assert index.stat().st_size < 300_000
    page.open(index)

    assert page.texts(".card")[:3] == ["1,000tests", "999passed", "1failed"]
    assert page.texts("#tests td.test span")[:3] == ["<b>odd</b>\\x0a", "test 999", "test 998"]
    assert page.each("#tests a", "e.href") == [f"{workdir.as_uri()}/javascript%3Ax/a%23b.log"]
    page.click("#tests td.test span")
    assert page.total() == 8 * MS and page.graph_box(1) == ("work", 8 * MS)

    page.click("#back")
    page.click("#tests button", "Peak memory")
    page.press("/")
    page.type("test 12")
    assert page.rows("#tests")[:2] == [
        ["passed", "test 12", "14.0 ms", "13.0 ms", "988 B", "work", ""],
        ["passed", "test 120", "122 ms", "121 ms", "880 B", "work", ""]]
    page.click("#whole-suite")
    assert page.total() == 501_000 * MS  # 500.5 s, to three digits.
