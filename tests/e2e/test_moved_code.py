"""Code that is not where a file says: in a library with no file left, or copied to other memory."""

import pytest

from support import need, noisy

LAYOUTS = {"separate": (), "joined": ("-Wl,-z,noseparate-code",), "lld": ("-fuse-ld=lld",)}


@pytest.fixture
def library(build):
    return lambda name, *flags: build("moved_code.c", "-shared", "-fPIC", f"-DLIBRARY={name}",
                                      *flags, name=f"{name}.so")


def profile_of(ringside, way, *command):
    if way == "attach":
        return ringside.attach_from_go(*command)
    if way == "no_perf":  # By default, the agent would withdraw for code that stays writable.
        return ringside.refusing("perf_event_open").record(*command, options=("--engine", "agent"))
    return ringside.record(*command)


def assert_whole(profile, *functions):
    stacks = profile.stacks().without("[unsampled]", "[kernel]", "[profiler]")
    with noisy():
        for name in functions:
            share = stacks.share("_start", "main", "library_run", name)
            assert share > 0.8 / len(functions), stacks


# Only root may open /proc/PID/map_files.
@pytest.mark.parametrize("way, layout", [("record", "separate"), ("no_perf", "joined"),
                                         ("attach", "lld")])
@pytest.mark.parametrize("how", ["unlink", "memfd", "open_memfd"])
def test_a_library_with_no_file(ringside, build, library, how, way, layout):
    need("ld.lld")
    command = build("moved_code.c"), how, library("crunch", *LAYOUTS[layout])
    assert_whole(profile_of(ringside.as_user(), way, *command), "crunch")


def test_a_file_that_is_still_open_has_its_hidden_names_too(ringside, build, library):
    hidden = library("crunch", "-fvisibility=hidden")
    assert_whole(ringside.as_user().attach_from_go(build("moved_code.c"), "open_memfd", hidden),
                 "crunch")


def test_two_libraries_with_the_same_name_and_inode(ringside, build, library):
    command = build("moved_code.c"), "unlink", library("first"), library("other")
    assert_whole(profile_of(ringside.as_user(), "no_perf", *command), "first", "other")


@pytest.mark.parametrize("way", ["record", "no_perf", "attach"])
@pytest.mark.parametrize("how, layout", [("mremap", "separate"), ("mmap", "lld"),
                                         ("shared", "joined")])
def test_code_that_was_copied_to_other_memory(ringside, build, library, how, layout, way):
    need("ld.lld")
    flags = LAYOUTS[layout]
    command = build("moved_code.c", *flags), how, library("crunch", *flags)
    assert_whole(profile_of(ringside, way, *command), "crunch")


@pytest.mark.parametrize("way", ["record", "no_perf"])
def test_new_code_where_a_library_was_does_not_get_its_names(ringside, build, library, way):
    stacks = profile_of(ringside, way, build("moved_code.c"), "reuse", library("crunch")).stacks()
    assert not stacks.through("library_run") and stacks.through("[generated code]"), stacks
