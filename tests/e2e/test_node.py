"""Node.js, as the distribution has it and in each later long-term release."""

import re

import pytest

from support import PROGRAMS, need, noisy
from support.node import VERSIONS, find_node
from support.truth import assert_close, assert_whole, figures

SPLIT = PROGRAMS / "split.js"
LINES = PROGRAMS / "node" / "lines.js"
UNNAMED = ("[generated code]", "[unknown]", "[unknown JavaScript]")
BURN = "const end = process.cpuUsage().user + 1e5; while (process.cpuUsage().user < end);"


@pytest.fixture(params=VERSIONS)
def node(request):
    return find_node(request.param)


def assert_split(profile):
    stacks = profile.stacks()
    with noisy():
        assert_close(stacks, {name: ("main", "turn", name) for name in ("heavy", "light")},
                     figures(profile.stdout))
        assert stacks.without(*UNNAMED).total() > 0.98 * stacks.total()
        assert_whole(stacks, at_least=0.98)


def test_a_split_is_true_and_named_under_a_script_that_sets_its_own_options(ringside):
    profile = ringside.record("sh", "-c", 'NODE_OPTIONS=--no-warnings "$0" "$1"; true',
                              find_node("node"), SPLIT)
    assert_split(profile)
    assert "function heavy(seed)" in ringside.run("list", "^heavy$", profile.path).stdout


@pytest.mark.covers("Node.js", "Attach")
def test_a_plain_user_attaches_to_a_node_that_has_no_options(ringside):
    assert_split(ringside.as_user().attach_from_go(need("node"), SPLIT, "wait"))


def dearest_line(ringside, profile, function):
    listing = ringside.run("list", f"^{function}$", profile.path).stdout
    rows = re.findall(r"([\d.]+)% +\d+  (.*)$", listing, re.M)
    return max(rows, key=lambda row: float(row[0]))[1]


@pytest.mark.covers("Node.js", "Lines", "Inlining")
def test_inlined_functions_have_their_frames_and_lines_in_every_thread(ringside, node):
    profile = ringside.record(node, LINES)
    stacks = profile.stacks()
    assert dearest_line(ringside, profile, "größe").endswith("// dear")
    assert dearest_line(ringside, profile, "loop").endswith("// call")
    with noisy():
        for thread in (stacks.without("inWorker"), stacks.through("inWorker")):
            assert thread.through("run").share("run", "loop", "größe") > 0.6


def test_interpreted_functions_keep_their_callers_and_lines(ringside, node, workdir):
    """V8's bytecode handlers have no unwind tables, and make and drop frames as they go."""
    script = workdir / "with space.mjs"
    captured = [f"v{i}" for i in range(100)]  # V8 keeps so many names in a hash table.
    script.write_bytes(f"""
        function inner(o) {{
            new Error().stack;
            for (let i = 0; i < 9999; i++) o[i & 7] = o.a + [i].length + `${{i}}`; // dear
        }}
        function outer({', '.join(captured)}) {{
            inner({{a: 1, b: () => {' + '.join(captured)}}});
        }}
        function top() {{ const end = process.cpuUsage().user + 3e5;
                          while (process.cpuUsage().user < end) outer(); }}
        top();""".replace("\n", "\r\n").encode())
    profile = ringside.record(node, "--jitless", script)
    stacks = profile.stacks()
    assert dearest_line(ringside, profile, "inner").endswith("// dear")
    with noisy():
        assert stacks.through("top").share("(script with space.mjs)", "top", "outer",
                                           "inner") > 0.95
        assert_whole(stacks, at_least=0.98)


def is_impossible_in_churn(frames):
    found = [match.groups() for name in frames
             if (match := re.fullmatch(r"(from|outer|inner)(\d+)", name))]
    kinds = [kind for kind, _ in found]
    return (kinds != [kind for kind in ("from", "outer", "inner") if kind in kinds]
            or len({int(number) % 5 for _, number in found}) > 1
            or len({number for kind, number in found if kind != "from"}) > 1)


def test_frames_are_right_while_functions_move_and_are_replaced(ringside, node):
    stacks = ringside.record(node, "--expose-gc", PROGRAMS / "node" / "churn.js").stacks()
    assert not stacks.where(is_impossible_in_churn)
    with noisy():
        assert len({name for frames in stacks for name in frames if name.startswith("inner")}) > 5


def test_an_anonymous_function_keeps_its_name_under_a_new_comment(ringside, workdir):
    names = []
    for top in ("", "// A comment.\n\n"):
        (workdir / "app.js").write_text(
            f"{top}[0].forEach(() => {{ {BURN} }}); [0].forEach(() => {{ {BURN} }});")
        stacks = ringside.record(need("node"), workdir / "app.js").stacks()
        names.append({name for frames in stacks for name in frames
                      if name.startswith("(anonymous app.js")})
    assert names[0] == names[1] and len(names[0]) == 2


def test_functions_of_one_name_keep_their_own_files(ringside, workdir):
    for name, times in (("users", 1), ("orders", 3)):
        (workdir / f"{name}.js").write_text(
            f"module.exports = function handler() {{ {BURN.replace('1e5', f'{times}e5')} }};")
    profile = ringside.record(need("node"), "-e", "require('./users')(); require('./orders')()")
    listing = ringside.run("list", "^handler", profile.path).stdout
    shares = dict(re.findall(r"/(\w+)\.js\n.*?([\d.]+)% +1  ", listing))
    assert set(shares) == {"users", "orders"}
    with noisy():
        assert 2 < float(shares["orders"]) / float(shares["users"]) < 4.5


def test_regular_expressions_and_webassembly_have_frames(ringside, node):
    stacks = ringside.record(node, "-e", """
        function match() { for (let i = 0; i < 900; i++) /^(a|b|ab)*c$/.test('ab'.repeat(11)); }
        // One function, which counts down to zero.
        const bytes = Buffer.from('AGFzbQEAAAABBQFgAX8AAwIBAAcFAQFmAAAKEAEOAANAIABBAWsiAA0ACws=',
                                  'base64');
        function count() { new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.f(5e7); }
        match(); count(); setTimeout(() => {}, 100);""").stacks()
    with noisy():
        assert stacks.through("match").share("RegExp /^(a|b|ab)*c$/") > 0.5
        assert stacks.through("count").share("[WebAssembly]") > 0.5


def test_where_memory_cannot_be_read_a_note_says_so(ringside):
    profile = ringside.refusing("process_vm_readv").record(need("node"), "-e", BURN)
    assert "Node's memory could not be read" in profile.stderr
