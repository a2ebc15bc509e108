"""The awkward programs: their names, and how they are built."""

import os

from support import PROGRAMS, cpu

SOURCES = PROGRAMS / "awkward"
FAMILIES = ("signals", "stacks", "processes", "threads", "loader", "confinement")
LIBRARIES = {"loader/libplugin": (), "confinement/libsandbox": (), "signals/libwaits": (),
             "signals/libwrapper": (), "confinement/libbare": ("-nostartfiles",)}
FORBIDDEN_HERE = 77  # The status of a program that the system does not allow to do its thing.

# foreign/work.c, built for each kind of process that cannot simply be preloaded into.
FOREIGN = {
    "static": ("gcc", "-static"),
    "static_pie": ("gcc", "-static-pie"),
    "musl": ("musl-gcc",),
    "32_bit": ("gcc", "-m32"),
    "gcc_asan": ("gcc", "-fsanitize=address"),
    "gcc_tsan": ("gcc", "-fsanitize=thread"),
    "clang_asan": ("clang", "-fsanitize=address"),
    "clang_tsan": ("clang", "-fsanitize=thread"),
}

# These also run ringside itself, under a filter that it then hands down.
WRAPPERS = {"confinement/inherited_filter"}

# Where the agent cannot sample the work, so that only the kernel can. docs/safety.md lists them.
UNSEEN_WITHOUT_PERF = {
    "confinement/chroot_exec", "confinement/net_namespace", "confinement/pid_namespace",
    "confinement/seccomp_exec", "confinement/seccomp_kill", "confinement/time_namespace",
    "loader/through_the_loader", "processes/exec_clean_env", "processes/exec_scripts",
    "confinement/raw_seccomp", "confinement/raw_seccomp_wrapped",
    "confinement/raw_seccomp_exec", "confinement/large_seccomp",
    "confinement/many_groups", "signals/raw_altstack",
    "threads/library_threads",
    *(f"signals/{name}" for name in """
        handler_masks ignored_signals interrupted_calls old_signal_calls own_handlers own_timers
        raw_handlers raw_reset signal_thread signals_between_threads suspended_waits
        waited_signals""".split()),
    *(f"foreign/{kind}" for kind in FOREIGN),
}


def programs_of(*families):
    """Names such as "signals/own_sigtrap"."""
    return [f"{family}/{source.stem}" for family in families
            for source in sorted((SOURCES / family).glob("*.c*"))
            if f"{family}/{source.stem}" not in LIBRARIES and cpu.is_ours(source)]


class Awkward:
    """Builds programs on demand into one tree, in which they find their companions."""

    def __init__(self, folder, build, *flags):
        self.folder = folder
        self._build = lambda source, *more, **how: build(source, *flags, *more, **how)
        self("foreign/static")
        for name, more in LIBRARIES.items():
            self._place(f"{name}.so", build(SOURCES / f"{name}.c", "-shared", "-fPIC", *more))

    def __call__(self, name):
        family, stem = name.split("/")
        if family == "foreign":
            compiler, *flags = FOREIGN[stem]
            return self._place(name, self._build(SOURCES / "foreign/work.c", *flags,
                                                 compiler=compiler))
        source, = SOURCES.glob(f"{name}.c*")
        return self._place(name, self._build(source, "-lm"))

    def _place(self, name, built):
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(built, path)
        return path
