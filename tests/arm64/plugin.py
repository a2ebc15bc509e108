"""Spares the emulator work. The host compiles Go and Java; see cross_command() in __main__.py."""

import os

from guest.plugin import compile_on_the_host
from support import go, java


def run_go(toolchain, *arguments, **variables):
    settings = (f"{name}={value}" for name, value in variables.items())
    compile_on_the_host(["go", *settings, toolchain.path, *arguments],
                        arguments[arguments.index("-o") + 1])


def run_javac(release, folder, *arguments):
    compile_on_the_host(["javac", "--release", release, "-d", folder, *arguments], folder)


def pytest_configure():
    os.environ["ASAN_OPTIONS"] = "detect_leaks=0"  # That search takes the emulator minutes.
    go.Go.run, java.run_javac = run_go, run_javac
