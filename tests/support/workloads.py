"""A second or two of ordinary work for each of the distribution's own programs.

Each takes a Runner and the words that go before the program, such as `ringside record --`.
"""

import random

from support import PROGRAMS, need, wait_until
from support.processes import finish

LUA = """
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
while os.clock() < 1 do
  local words = {}
  for i = 1, 5000 do words[i] = ("%x"):format(i * 2654435761):gsub("a", string.upper) end
  table.sort(words, function(a, b) return a < b end)
  pcall(error, coroutine.wrap(function() return fib(20) end)())
end"""

PERL = """
while ((times)[0] < 1) {
    my %seen = map { sprintf("%x", $_ * 2654435761) => $_ } 1 .. 5000;
    my $text = join " ", sort { $seen{$a} <=> $seen{$b} } keys %seen;
    $text =~ s/(\\d+)a/reverse $1/ge;
}"""

PYTHON = """
import hashlib, json, re, time, zlib
while time.process_time() < 1:
    text = json.dumps([{"key": str(i * 2654435761), "list": [i, [i / 3]]} for i in range(3000)])
    sorted(json.loads(text), key=lambda row: re.sub("1+", "", row["key"]))
    hashlib.sha256(zlib.compress(text.encode()) * 50).digest()"""


def sqlite3(runner, profiler):
    runner.run(*profiler, need("sqlite3"), input=(PROGRAMS / "workload.sql").read_text())


def xz(runner, profiler):
    words = random.Random(1).choices([f"{n * 2654435761:x}" for n in range(5000)], k=400_000)
    (runner.folder / "text").write_text(" ".join(words))
    runner.run(*profiler, need("xz"), "--force", "--threads=4", "--block-size=1MiB", "text")


def lua(runner, profiler):
    runner.run(*profiler, need("lua5.4"), "-e", LUA)


def perl(runner, profiler):
    runner.run(*profiler, need("perl"), "-e", PERL)


def python3(runner, profiler):
    runner.run(*profiler, need("python3"), "-c", PYTHON)


def redis(runner, profiler):
    socket = runner.folder / "redis.sock"
    server = runner.start(*profiler, need("redis-server"), "--port", "0", "--unixsocket", socket,
                          "--save", "")
    wait_until(socket.exists, "redis-server to listen")
    runner.run(need("redis-benchmark"), "-s", socket, "-q", "-n", "150000", "-P", "16",
               "-r", "100000", "-t", "set,get,lpush,sadd,zadd")
    runner.run(need("redis-cli"), "-s", socket, "shutdown", "nosave")
    finish(server)


WORKLOADS = {work.__name__: work for work in (sqlite3, xz, lua, perl, python3, redis)}
