"""The fixtures every test may ask for, and the closing line of a run."""

import functools
import os
import pathlib
import shutil
import signal
import tempfile

import pytest

pytest.register_assert_rewrite("support")

from support import BUILD, NoisyFigure, cpu  # noqa: E402
from support.awkward import Awkward  # noqa: E402
from support.dotnet import build_dotnet  # noqa: E402
from support.go import toolchain  # noqa: E402
from support.isolation import isolate  # noqa: E402
from support.page import DRIVERS, Page  # noqa: E402
from support.processes import Runner  # noqa: E402
from support.programs import Builder  # noqa: E402
from support.python import Scripts  # noqa: E402
from support.ringside import Ringside  # noqa: E402
from support.rotation import Folder  # noqa: E402
from support.services import private_cgroup  # noqa: E402

os.environ.pop("DEBUGINFOD_URLS", None)  # Reports would go to the network with it.
isolate()


def pytest_configure():
    # A run in the background or under nohup starts with these ignored, and so would every command.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_DFL)


def pytest_ignore_collect(collection_path):
    return None if cpu.is_ours(collection_path) else True


class LastFailure:
    """True while the last failure was noise in a measured figure; see support.noisy()."""

    was_noise = False

    def __bool__(self):
        return self.was_noise


LAST_FAILURE = LastFailure()


# Their checks hold on a busy machine, so they run two at a time; but not a test marked `alone`.
PARALLEL = {f"test_{name}.py" for name in """
    absent_collector agent_code annotate api attach_agent awkward_attach aws_keys back_ends
    breakdown bucket cases check_arch check_includes compare ctest debug_files deployment diff
    doctor dotnet_safety dump exports feedback gate gem generated_code generators go heap
    hostile_target inject install jvm_heap kernel_lacks large_profiles late_names leaks live
    lost_output manual many_files moved_code names node_harm node_names ordering origins other_cpus
    other_tools perf_files privacy profile_files push push_services python_frames python_harm
    python_heap python_module python_servers real_commands record_damaged_elf record_duration
    record_endings record_go record_output record_pprof record_stacks released reports
    rotation_folder ruby_harm runtime_table shell_help suite suite_runners support units
    view_command viewer viewer_blame viewer_controls viewer_diff viewer_host viewer_pages
""".split()}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in PARALLEL and not item.get_closest_marker("alone"):
            item.add_marker("parallel")
        item.add_marker(pytest.mark.flaky(reruns=2, condition=LAST_FAILURE))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call):
    if call.excinfo:
        LAST_FAILURE.was_noise = call.excinfo.errisinstance(NoisyFigure)


@pytest.fixture(autouse=True)
def time_limit():
    """A test that waits for a line that never comes fails, and does not hold up the others."""
    def give_up(*_):
        pytest.fail("the test took too long; TEST_SECONDS sets the limit, and 0 lifts it")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(int(os.environ.get("TEST_SECONDS", 240)))
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def stage():
    """A folder that every user can read, which the checkout and pytest's own may not be."""
    with tempfile.TemporaryDirectory(prefix="ringside-tests-") as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        yield folder


@pytest.fixture(scope="session")
def build(stage):
    """build("truth.c", "-static", compiler="clang") gives the path of the program."""
    return Builder(stage)


@pytest.fixture(scope="session")
def awkward(stage, build):
    """awkward("signals/own_sigtrap") gives the path of that program."""
    return Awkward(stage / "awkward", build)


@pytest.fixture(scope="session")
def scripts(stage, build):
    """scripts.profile(ringside, "3.12", "attach", "parts.py") gives the Profile."""
    return Scripts(stage, build)


@pytest.fixture(scope="session")
def known(stage):
    """The command that runs programs/dotnet/Known.cs."""
    return build_dotnet("Known", stage)


@pytest.fixture(scope="session")
def toolchains(stage):
    """toolchains("go-1.22") gives that Go, which builds each program once."""
    return functools.cache(lambda name: toolchain(name, stage))


@pytest.fixture(params=["debian", "go"])
def go(request, toolchains):
    """Debian 12 has Go 1.19, whose table and runtime differ much from those of 1.26."""
    return toolchains(request.param)


@pytest.fixture(scope="session")
def staged_command(stage):
    assert (BUILD / "ringside").exists(), "run `make` first"
    for product in (BUILD / "ringside", *BUILD.glob("libringside-*.so")):
        pathlib.Path(shutil.copy(product, stage)).chmod(0o755)
    return stage / "ringside"


@pytest.fixture
def workdir(stage):
    """The test's own folder, which every user can write. Its commands start there."""
    with tempfile.TemporaryDirectory(dir=stage) as name:
        folder = pathlib.Path(name)
        folder.chmod(0o777)
        yield folder


@pytest.fixture
def runner(workdir, build):
    """Runs any command; what is still running when the test ends is killed."""
    processes = Runner(workdir, build)
    yield processes
    processes.end_all()


@pytest.fixture
def ringside(staged_command, runner):
    """ringside.as_user().refusing("perf_event_open").record(program).stacks()"""
    return Ringside(staged_command, runner)


@pytest.fixture
def folder(ringside):
    """For a rotating recording."""
    return Folder(ringside)


@pytest.fixture
def cgroup():
    """A new, empty group. What a test leaves in it is killed."""
    with private_cgroup() as group:
        yield group


@pytest.fixture
def steady(build):
    """A program that works for as long as it is told, and then says how much."""
    return build("steady.c")


@pytest.fixture(scope="module", params=DRIVERS)
def browser(request):
    with Page(request.param) as started:
        yield started


@pytest.fixture
def page(browser):
    """A tab for the viewer. The test fails if the page complains, or asks for anything more."""
    browser.complaints.clear()
    browser.requests.clear()
    yield browser
    browser.settle()
    assert not browser.complaints
    assert all(url.startswith("data:") or url.endswith(".html") for url in browser.requests)


@pytest.fixture
def view(ringside, page, workdir):
    """Writes the profile as "in.pb", and opens its page."""
    def open_page(profile, *options, fragment=""):
        (workdir / "in.pb").write_bytes(bytes(profile))
        ringside.run("view", "in.pb", "-o", "page.html", *options)
        page.open(workdir / "page.html", fragment)
    return open_page


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or not reporter.stats:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    skipped = count("skipped", "xfailed")
    reporter.write_line(f"{count('passed')} passed, {count('failed', 'error')} failed"
                        + (f", {skipped} skipped" if skipped else ""))
