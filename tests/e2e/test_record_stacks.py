"""Stacks and names in every thread, process, library and kind of frame."""

import re
import shutil

import pytest

from support import need
from support.truth import TRIGGERS, assert_close, assert_whole, figures


@pytest.fixture(params=[*TRIGGERS, "kernel"])
def record(request, ringside):
    """Records in each of the ways a sample can be taken."""
    options = ["--engine", "kernel"] if request.param == "kernel" else []
    confined = ringside.refusing(*TRIGGERS.get(request.param, ()))
    return lambda *command: confined.record(*command, options=options)


def test_threads_children_and_new_images_are_followed(record, build):
    profile = record(build("family.c"))
    paths = {
        "in_thread": ("start_thread", "in_thread"),
        "in_child": ("main", "in_child"),
        "in_thread_of_child": ("start_thread", "in_thread_of_child"),
        "in_orphan": ("main", "in_orphan"),
        "in_spawned": ("main", "in_spawned"),
        "after_exec": ("main", "after_exec"),
    }
    measured = figures(profile.stdout)
    assert_close(profile.stacks(), paths, measured)

    first_process = profile.stacks("cpu", f"process id={measured['ready']}")
    assert {name for name in paths if first_process.through(name)} == {"in_thread", "after_exec"}


def test_the_kernels_copy_gets_past_untouched_pages(ringside, build):
    program = build("unused_buffer.c", "-fno-stack-clash-protection")
    profile = ringside.record(program, options=("--engine", "kernel", "--mode", "cpu"))
    # Those from before the collector's first look stay cut.
    assert_whole(profile.stacks().through("hold_buffer"), at_least=0.5)


def test_two_libraries_at_the_same_address(record, build):
    libraries = [
        build("plugin.c", "-shared", "-fPIC", f"-DWORK={name}_work", f"-DBALLAST={ballast}",
              name=f"{name}.so")
        for name, ballast in (("first", 1024), ("second", 2048))
    ]
    profile = record(build("plugin_host.c"), *libraries)
    stacks = profile.stacks()
    paths = {name: ("main", f"run_{name}", "plugin_run", f"{name}_work")
             for name in ("first", "second")}
    assert_close(stacks, paths, figures(profile.stdout))
    assert not stacks.through("run_first", "second_work")
    assert not stacks.through("run_second", "first_work")


def test_signal_frames_the_vdso_and_the_plt(record, build):
    profile = record(build("odd_frames.c", "-fno-builtin"))
    stacks, measured = profile.stacks(), figures(profile.stdout)
    assert_close(stacks.without("inner_handler"), {
        "handler": ("main", "send_signal", "outer_handler"),
        "vdso": ("main", "read_clock"),
        "plt": ("main", "call_through_plt"),
    }, measured)
    assert_close(stacks, {"nested": ("main", "send_signal", "outer_handler", "inner_handler")},
                 measured)
    assert_whole(stacks)
    in_vdso = stacks.through("read_clock").where(
        lambda frames: "vdso" in frames[-1] or frames[-1] == "__kernel_clock_gettime")
    assert in_vdso.total() > 0.1 * measured["vdso"], stacks.through("read_clock")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names(ringside, build, compiler):
    stacks = ringside.record(build("names.cc", compiler=compiler)).stacks()
    grid = r"geometry::Grid<double>::"
    pattern = re.compile(rf"main;{grid}smooth[^;]*;{grid}operator\+=[^;]*;{grid}relax[^;]*;burn")
    named = stacks.where(lambda frames: pattern.search(";".join(frames)))
    assert named.total() > 0.9 * stacks.total(), stacks


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gz", "-no-pie"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.covers("Native", "Lines", "Inlining")
def test_inlined_calls_are_frames(ringside, build, compiler, flags):
    profile = ringside.record(build("ending.c", flags, compiler=compiler))
    assert profile.stacks().share("main", "work", "burn", "compute") > 0.9, profile.stacks()
    listing = ringside.run("list", "^burn$", profile.path).stdout
    assert any("%" in line and "compute(" in line for line in listing.splitlines()), listing


@pytest.fixture
def stripped(runner, build, workdir):
    """A program whose symbols and DWARF are in program.debug beside it."""
    shutil.copy(build("ending.c"), workdir / "program")
    runner.run(need("objcopy"), "--only-keep-debug", "program", "program.debug")
    runner.run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
    return workdir / "program"


@pytest.mark.parametrize("place", [".", ".debug"])
def test_a_separate_debug_file(ringside, stripped, workdir, place):
    (workdir / place).mkdir(exist_ok=True)
    (workdir / "program.debug").rename(workdir / place / "program.debug")
    assert ringside.record(stripped).stacks().share("main", "work", "burn") > 0.9


def test_another_builds_debug_file_is_not_believed(ringside, runner, build, stripped):
    runner.run("objcopy", "--only-keep-debug", build("truth.c"), "program.debug")
    stacks = ringside.record(stripped).stacks()
    unnamed = stacks.where(lambda frames: re.fullmatch(r"program\+0x[0-9a-f]+", frames[-1]))
    assert unnamed.total() > 0.9 * stacks.total(), stacks
    assert_whole(stacks)


def test_the_distributions_debug_files_are_found_by_build_id(ringside, build):
    """This function is static: only libc6-dbg has its name."""
    assert ringside.record(build("ending.c")).stacks().share("__libc_start_call_main") > 0.9


def test_a_profile_needs_no_binary(ringside, build, workdir):
    shutil.copy(build("ending.c"), workdir / "program")
    profile = ringside.record("sh", "-c", "./program && rm program")
    assert profile.stacks().share("main", "work", "burn") > 0.9
