"""Ruby goes on as it would have, whatever it does and whatever becomes of the collector."""

import itertools
import os
import signal
import subprocess

import pytest

from support import PROGRAMS
from support.processes import finish
from support.ruby import RUBIES, ruby
from support.truth import figures, wait_for_ready

STRESS = PROGRAMS / "ruby" / "stress.rb"
SECONDS = float(os.environ.get("RUBY_SOAK_SECONDS", 1))
ALL_MODES = ["--mode", "cpu,wall,alloc"]

pytestmark = pytest.mark.parametrize("version", RUBIES)


@pytest.mark.parametrize("flags", [[], ["--yjit"]], ids=["interpreted", "yjit"])
def test_stress(ringside, version, flags):
    profile = ringside.record(ruby(version), *flags, STRESS, SECONDS, timeout=SECONDS + 300,
                              options=["--hz", "10000", "--quiet", *ALL_MODES])
    assert figures(profile.stdout)["rounds"] >= 2
    assert profile.info["trigger"] == "perf"
    stacks = profile.stacks()
    for method in "Object#make_code", "Object#fall", "Object#switch_fibers", "GC.compact":
        assert stacks.through(method), method
    assert stacks.share("[unknown]") < 0.02
    assert any("first Ractor" in note for note in profile.info["notes"])


def test_stress_while_collectors_come_and_go(ringside, runner, version):
    target = runner.start(ruby(version), STRESS, 0.5 + SECONDS / 4, stdin=subprocess.PIPE)
    wait_for_ready(target)
    for options in itertools.cycle([ALL_MODES, [], ["--mode", "alloc", "--alloc-interval", "16K"]]):
        attached = ringside.start("attach", target.pid, "--trigger", "perf", "--hz", 10000,
                                  "--duration", "200ms", *options)
        if not target.stdin.closed:
            assert any("attached to" in line for line in attached.stderr)
            target.stdin.close()
        finish(attached, status=None)  # The last may find it gone.
        if target.poll() is not None:
            break
    assert (target.returncode, target.stderr.read()) == (0, "")


def test_children_are_sampled_while_they_free_the_vm(ringside, version):
    script = """
        Fiber.new {}.resume # With a fiber, the frames outlast the VM.
        exit 10.times.all? { Process.wait2(fork {}).last.success? }
    """
    ringside.record(ruby(version), "--disable-gems", "-e", script, options=["--hz", "20000"])


def test_it_outlives_a_killed_collector(ringside, version):
    recording = ringside.start("record", "--hz", 10000, "--quiet", *ALL_MODES, "--", ruby(version),
                               STRESS, 0.5, stdin=subprocess.PIPE)
    wait_for_ready(recording)
    recording.kill()
    done = finish(recording, -signal.SIGKILL)  # The program has the pipes until it ends.
    assert figures(done.stdout)["rounds"] >= 2 and not done.stderr


def test_it_takes_another_collector_after_a_killed_one(ringside, runner, version):
    target = runner.start(ruby(version), STRESS, 0.5, stdin=subprocess.PIPE)
    wait_for_ready(target)
    first = ringside.start("attach", target.pid, *ALL_MODES)
    assert any("attached to" in line for line in first.stderr)
    first.kill()
    finish(first, -signal.SIGKILL)
    second = ringside.attach(target.pid, options=["--duration", "100ms", *ALL_MODES])
    assert second.stacks("wall").through("Object#wait_for_go", "IO#read")
    done = finish(target)
    assert figures(done.stdout)["rounds"] >= 2 and not done.stderr


def test_no_hook_outlasts_an_attach(ringside, runner, version):
    script = """
        def hooks = TracePoint.stat.values.sum(&:first)
        $stdout.sync = true
        puts "ready #{Process.pid}"
        nil while hooks.zero?
        puts "hooked"
        $stdin.read
        fiber = Fiber.new { loop { Fiber.yield } }
        1000.times { fiber.resume }
        puts "hooks #{hooks}"
    """
    target = runner.start(ruby(version), "--disable-gems", "-e", script, stdin=subprocess.PIPE)
    wait_for_ready(target)
    attached = ringside.start("attach", target.pid)
    assert any("attached to" in line for line in attached.stderr)
    assert target.stdout.readline() == "hooked\n"
    attached.terminate()
    finish(attached)
    assert figures(finish(target).stdout)["hooks"] == 0


def test_it_may_forbid_the_call_that_reads_its_stacks(ringside, build, version):
    extension = build("ruby/extension.c", "-shared", "-fPIC", name="extension.so")
    profile = ringside.record(ruby(version), "--disable-gems", "-r", extension, "-e",
                              "native_confine; 100_000.times { Object.new }", options=ALL_MODES)
    assert any("forbade process_vm_readv" in note for note in profile.info["notes"])


def test_the_program_sees_no_difference(ringside, runner, version):
    script = """
        p ENV.select { _1.match?(/RUBY|GEM|BUNDLE/) }, $LOADED_FEATURES, Object.constants.sort
        p Thread.list.size, Dir.children("/proc/self/fd").size, Ractor.singleton_class.ancestors
        start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        sleep 0.1 # What it returns is 1 if the clock's second has changed meanwhile.
        p Process.clock_gettime(Process::CLOCK_MONOTONIC) - start >= 0.1
        p IO.select(nil, nil, nil, 0.05), trap("PROF", "DEFAULT"), $!
        warn "farewell"
        exit 3
    """
    command = ruby(version), "-w", "-e", script
    bare = runner.run(*command, status=3)
    watched = ringside.record(*command, options=["--quiet", *ALL_MODES], status=3)
    assert (watched.stdout, watched.stderr) == (bare.stdout, bare.stderr)
