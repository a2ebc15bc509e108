"""Running processes to attach to."""

import os
import pathlib
import signal

from support import need, wait_until
from support.processes import finish


def start_ready(runner, *command, **how):
    """Starts a program that prints "ready", and "ok" when it gets SIGTERM."""
    process = runner.start(*command, **how)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


def assert_unharmed(process, pid=None):
    """Ends a program of start_ready(); `pid` is its id if it runs under a wrapper."""
    assert process.poll() is None, f"ended with {process.returncode}: {process.stdout.read()}"
    os.kill(pid or process.pid, signal.SIGTERM)
    assert finish(process).stdout == "ok\n"


def proc_text(pid, name):
    return pathlib.Path(f"/proc/{pid}/{name}").read_text()


def status_field(pid, key):
    lines = proc_text(pid, "status").splitlines()
    return dict(line.split(":", 1) for line in lines)[key].split()[0]


def footprint(pid):
    """What must not grow from one attach to the next."""
    return {
        "descriptors": sorted(os.listdir(f"/proc/{pid}/fd")),
        "mappings": len(proc_text(pid, "maps").splitlines()),
        "nice": os.getpriority(os.PRIO_PROCESS, pid),
        "size": status_field(pid, "VmSize"),
    }


def start_contained(runner, hidden, *command):
    """start_ready() in namespaces of its own, where the folder `hidden` is empty.

    Returns the wrapper and the program's id as we see it.
    """
    wrapper = start_ready(
        runner, need("unshare"), "--user", "--map-root-user", "--pid", "--fork", "--kill-child",
        "--mount-proc", "--net", "sh", "-c",
        'exec 3<"$1" && mount -t tmpfs none "$0" && shift && exec /proc/self/fd/3 "$@"',
        hidden, *command)
    return wrapper, int(proc_text(wrapper.pid, f"task/{wrapper.pid}/children"))


def start_redis(runner):
    """The server, and the arguments with which its clients reach it."""
    socket = runner.folder / "redis.socket"
    server = runner.start(need("redis-server"), "--port", 0, "--unixsocket", socket, "--save", "",
                          "--logfile", "redis.log")
    wait_until(socket.exists, "redis to listen")
    return server, ("-s", socket)
