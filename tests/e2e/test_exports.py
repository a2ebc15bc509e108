"""Each export, as its real consumer reads it, beside `ringside top`."""

import json
import re
import resource
from xml.etree import ElementTree

import pytest

from support import judges, need
from support.browser import Browser
from support.pprof import START, Writer, field, varint, zigzag

FORMATS = {"firefox": ".firefox.json", "cpuprofile": ".cpuprofile", "svg": ".svg",
           "speedscope": ".speedscope.json", "otlp": ".otlp"}
ODD = "</title><script>\"a\\b\" & 'c' \x1b[2J\n\udcff\uffff \U0001f525"
MS = 10**6
TRACE, SPAN = "ab" * 16, "0c" * 8


def thread(number):
    return {"process id": 7, "thread id": number, "thread name": f"worker {number}"}


@pytest.fixture
def made(workdir):
    """Two threads, recursion, an odd name, a span, a value with no time, a marker and a counter."""
    writer = Writer("cpu/nanoseconds", seconds=5, source="app.c", version=1)
    for i in range(4):
        writer.event(i + 0.5, "main;parse:3;read", 30 * MS, **thread(7))
        writer.event(i + 0.7, f"main;walk;walk;{ODD}", 20 * MS, **thread(8))
    writer.event(1, "main;parse:4", 50 * MS, **thread(7), **{"trace id": TRACE, "span id": SPAN})
    writer.sample("main;walk", 150 * MS, **thread(8))
    labels = [{1: writer.string(key), 3: 7} for key in ("process id", "thread id")]
    writer.fields += field(2010, {1: writer.string("flush"), 2: writer.string("program"),
                                  3: START + 100 * MS, 4: 250 * MS, 5: labels})
    writer.fields += field(2011, {1: writer.string("resident memory"), 2: writer.string("bytes"),
                                  3: labels[0], 4: varint(START // 1000) + varint(10**6),
                                  5: zigzag(4096) + zigzag(8192)})
    return writer.save(workdir / "made.pb")


def export(ringside, path, name, *options):
    output = path.with_name("out" + FORMATS[name])
    ringside.run("convert", path, "-o", output, *options)
    return output


def top(ringside, path, *options, unit=1):
    rows = json.loads(ringside.run("top", "--json", path, *options).stdout)["functions"]
    assert rows
    return {row["name"]: pytest.approx((row["self"] / unit, row["total"] / unit), abs=1e-6)
            for row in rows}


def firefox_costs(ask, *options):
    rows = ask("thread", "functions", "--limit", "0", *options)["functions"]
    return {row["name"]: (row["selfSamples"], row["totalSamples"]) for row in rows}


def test_firefox(ringside, runner, made):
    with judges.firefox(runner, export(ringside, made, "firefox")) as ask:
        for index, number in enumerate((7, 8)):
            assert firefox_costs(ask, "--thread", f"t-{index}") == top(
                ringside, made, "--label", f"thread id={number}", unit=MS)
        markers, = ask("thread", "markers", "--thread", "t-0")["byType"]
        assert (markers["markerName"], markers["durationStats"]["max"]) == ("flush", 250)
        counter, = ask("counter", "list")["counters"]
        assert (counter["name"], counter["stats"][0]["value"]) == ("resident memory", 8192)


def test_devtools(ringside, runner, made):
    nodes = judges.run_script(runner, "devtools.js", export(ringside, made, "cpuprofile"))
    for column in 1, 2:
        assert judges.costs((node[0], node[column]) for node in nodes) == top(ringside, made,
                                                                              unit=MS)


def test_speedscope(ringside, made):
    with Browser() as browser:
        rows = judges.speedscope(browser, export(ringside, made, "speedscope"))

    def milliseconds(text):
        number, unit = re.match(r"([\d.]+)(\w+)", text).groups()
        return float(number) * {"ms": 1, "ns": 1e-6}[unit]

    assert {name: (milliseconds(own), milliseconds(total))
            for total, own, name in rows} == top(ringside, made, unit=MS)


@pytest.mark.parametrize("decode", [judges.decode_by_opentelemetry, judges.decode_by_datadog])
def test_otlp(ringside, runner, made, decode):
    request = judges.Otlp(runner, export(ringside, made, "otlp"), decode)
    assert request.costs("cpu") == top(ringside, made)
    linked = [sample for sample in request.types["cpu"] if int(sample[3]["spanId"], 16)]
    assert linked == [(["parse", "main"], 50 * MS,
                       {"process.pid": 7, "thread.id": 7, "thread.name": "worker 7"},
                       {"traceId": TRACE, "spanId": SPAN})]


def test_a_real_heap_recording(ringside, runner, build):
    program = build("api.c")
    path = ringside.record(program, "pools", options=("--mode", "cpu,alloc")).path
    request = judges.Otlp(runner, export(ringside, path, "otlp"))
    for name in "cpu", "alloc_space", "inuse_space":
        assert request.costs(name) == top(ringside, path, "--type", name)
    assert request.build_ids[str(program)] in runner.run(need("readelf"), "-n", program).stdout
    assert "native" in request.frame_types
    with judges.firefox(runner, export(ringside, path, "firefox")) as ask:
        ask("thread", "select", "t-0")
        ask("strategy", "native-allocations")
        assert firefox_costs(ask) == top(ringside, path, "--type", "alloc_space")


def test_svg(ringside, made):
    tree = ElementTree.parse(export(ringside, made, "svg"))
    assert {each.tag.partition("}")[2] for each in tree.iter()} == {"svg", "g", "title", "rect",
                                                                    "text"}
    boxes = []
    for title, rect, *_ in tree.findall("{*}g"):
        name, value = re.fullmatch(r"(.*) \((\d+) nanoseconds, .*%\)", title.text).groups()
        assert float(rect.get("width")) == pytest.approx(1180 * int(value) / (400 * MS), abs=1)
        boxes.append((name[:15], int(value) / MS, round(float(rect.get("x")))))
    assert boxes == [("main", 400, 10), ("parse", 170, 10), ("read", 120, 10), ("walk", 230, 512),
                     ("walk", 80, 512), (ODD[:15], 80, 512)]


@pytest.mark.parametrize("name", ["firefox", "cpuprofile", "speedscope", "svg"])
def test_text_formats_are_safe_on_a_terminal(ringside, made, name):
    assert "\x1b" not in ringside.run("convert", made, "-f", name, "-o", "-").stdout


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_selection_is_still_a_file(ringside, made, name):
    output = export(ringside, made, name, "--focus", "nothing")
    assert output.read_bytes()
    if name not in ("svg", "otlp"):
        json.loads(output.read_text())


@pytest.mark.parametrize("name", FORMATS)
def test_size_is_not_samples_times_depth(ringside, workdir, name):
    def confine():
        resource.setrlimit(resource.RLIMIT_STACK, (2**18, 2**18))
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    writer = Writer("cpu/nanoseconds", seconds=1000, version=1)
    events = 50_000
    for sample in range(20):
        writer.sample("ping;pong;" * 8191 + f"ping;leaf{sample}", events * MS)
        writer.fields += field(2001, {1: 1, 2: sample, 3: START // 1000 + sample, 4: 1000,
                                      5: bytes(events), 6: bytes(events),
                                      7: zigzag(MS) + bytes(events - 1)})
    writer.save(workdir / "deep.pb")
    ringside.run("convert", "deep.pb", "-f", name, "-o", "out", preexec_fn=confine)
    assert 16384 < (workdir / "out").stat().st_size < 30 * 20 * events


@pytest.mark.parametrize("name, sample_type, value, message", [
    ("cpuprofile", "alloc_space/bytes", 1, "holds only time"),
    *((name, "cpu/nanoseconds", -1, "negative") for name in ("cpuprofile", "speedscope", "svg")),
])
def test_what_a_format_cannot_hold_is_refused(ringside, workdir, name, sample_type, value, message):
    path = Writer(sample_type).sample("main", value).save(workdir / "in.pb")
    assert message in ringside.run("convert", path, "-f", name, "-o", "out", status=2).stderr
    assert not (workdir / "out").exists()
