"""Each awkward program runs undisturbed, and its work is seen, however it is profiled.

`make awkward` runs every setting many times over, or those that AWKWARD_TRIGGERS names. A plain
run is the short pass. On an emulated CPU that has fewer settings, and a rate to suit its speed.
"""

import concurrent.futures
import os
import pathlib
import subprocess
import tempfile

import pytest

from support import noisy
from support.awkward import (FAMILIES, FORBIDDEN_HERE, FOREIGN, UNSEEN_WITHOUT_PERF, WRAPPERS,
                             programs_of)
from support.cpu import IS_EMULATED
from support.processes import finish
from support.stacks import Stacks

ROUNDS = int(os.environ.get("AWKWARD_ROUNDS", 0))
HZ = ("--hz", "2000" if IS_EMULATED else "10000")
WITH_HEAP = ("--mode", "cpu,wall,alloc", "--alloc-interval", "4K")
FOLDED = "profile.folded"
AGENT_STAYS = {"AWKWARD_AGENT_STAYS": "1"}
TOLD = {"timer": AGENT_STAYS, "heap": {"AWKWARD_HEAP": "1"}}

# A quarter of what the programs spend in marked_work: the kernel's part is charged apart.
WORK_NS = 50_000_000

PROGRAMS = programs_of(*FAMILIES) + [f"foreign/{kind}" for kind in FOREIGN]

# (who, trigger). "default" has no options at all. "refused" is the timer where perf_event_open
# fails, so no kernel engine helps. "heap" is perf with the heap hooks in as well.
TRIGGERS = os.environ.get("AWKWARD_TRIGGERS", "default perf timer refused heap").split()
SETTINGS = [(who, trigger) for who in ("root", "user") for trigger in TRIGGERS]
SHORT_PASS = [*([] if IS_EMULATED else [("root", "default"), ("root", "timer")]),
              ("user", "heap"), ("user", "refused")]


def own_folder(workdir):
    folder = pathlib.Path(tempfile.mkdtemp(dir=workdir))
    folder.chmod(0o777)
    return folder


class Forbidden(Exception):
    """The system does not allow a program to do its thing."""


class FewSamples(AssertionError):
    """The program is unharmed and its work is seen, but less of it than is usual."""


def two_at_a_time(check, cases):
    """Skips only if nothing has failed."""
    skips, shortfalls = [], []

    def failure(case):
        try:
            return check(*case)
        except Forbidden as reason:
            skips.append(str(reason))
        except FewSamples as error:
            shortfalls.append(f"{case}: {error}")
        except (AssertionError, subprocess.TimeoutExpired) as error:
            return f"{case}: {error}"

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        failures = list(filter(None, pool.map(failure, cases)))
    if failures:
        pytest.fail(f"{len(failures)} of {len(cases)} runs:\n" + "\n".join(failures), pytrace=False)
    assert not (ROUNDS and shortfalls), shortfalls
    with noisy():
        assert not shortfalls
    if skips:
        pytest.skip(skips[0])


def require_ok(run):
    if run.returncode == FORBIDDEN_HERE:
        raise Forbidden(run.stderr)
    if (run.returncode, run.stdout) != (0, "ok\n") or "ld.so" in run.stderr:
        raise AssertionError(f"status {run.returncode}, output {run.stdout!r}\n{run.stderr}")


def require_work(run, stacks):
    work = stacks.through("marked_work").total()
    if work < WORK_NS:
        raise (FewSamples if work else AssertionError)(
            f"{work} ns in marked_work, of {stacks!r}\n{run.stderr}")


def require_work_or_report(run, stacks):
    if stacks.through("marked_work").total() >= WORK_NS:
        return
    if "shows as [unsampled], because" not in run.stderr:
        raise AssertionError(f"the user is not told what was missed:\n{run.stderr}")
    if stacks.through("[unsampled]").total() < WORK_NS:
        raise AssertionError(f"the time is not accounted for: {stacks!r}")


@pytest.mark.parametrize("name", PROGRAMS)
def test_launched(ringside, awkward, workdir, name):
    program = awkward(name)
    if name in WRAPPERS:
        ringside = ringside.under(program)
    without_perf = ringside.refusing("perf_event_open")

    def check(who, trigger):
        if trigger == "unprofiled":
            return require_ok(ringside.runner.run(program, status=None, cwd=own_folder(workdir)))
        command = without_perf if trigger == "refused" else ringside
        options = (*HZ, *{"refused": (), "heap": WITH_HEAP}.get(trigger, ("--trigger", trigger)))
        options = () if trigger == "default" else options
        folder = own_folder(workdir)
        run = (command.as_user() if who == "user" else command).run(
            "record", "-o", FOLDED, *options, "--", program, status=None, cwd=folder,
            env={**os.environ, **TOLD.get(trigger, {})})
        require_ok(run)
        unseen = trigger == "refused" and name in UNSEEN_WITHOUT_PERF
        require = require_work_or_report if unseen else require_work
        require(run, Stacks.parse((folder / FOLDED).read_text()))

    two_at_a_time(check, [("root", "unprofiled"), *SETTINGS * ROUNDS] if ROUNDS else SHORT_PASS)


@pytest.mark.parametrize("engine", ["auto", "agent"])
@pytest.mark.parametrize("name", programs_of("signals", "stacks", "threads"))
def test_attached(ringside, awkward, workdir, name, engine):
    program = awkward(name)

    def check(who, modes):
        command = ringside.as_user() if who == "user" else ringside
        folder = own_folder(workdir)
        target = command.runner.start(program, cwd=folder, stdin=subprocess.PIPE,
                                      env={"AWKWARD_GATE": "1", **AGENT_STAYS})
        collector = command.start("attach", target.pid, "--engine", engine, "-o", FOLDED,
                                  *modes, cwd=folder)
        if not any("attached" in line for line in collector.stderr):
            raise AssertionError("it did not attach")
        require_ok(finish(target, status=None, input="\n"))
        require_work(finish(collector), Stacks.parse((folder / FOLDED).read_text()))

    every = [(who, modes) for who in ("root", "user") for modes in ((), WITH_HEAP)]
    short = [("root", ()), ("user", WITH_HEAP)] if engine == "auto" else [("user", ())]
    two_at_a_time(check, every * ROUNDS or (short[-1:] if IS_EMULATED else short))
