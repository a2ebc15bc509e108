"""Pushing to a real S3 server, and reports that read it."""

import datetime
import json
import pathlib
import re
import signal
import tempfile
import threading

import pytest

from support import BUILD, need, need_conda, on_one_core, wait_until
from support.fleet import HANG_UP, KEY_ID, SECRET, Receiver, Relay, Seaweed, aws
from support.pprof import START, Writer
from support.rotation import FOREVER, Folder, start_of

MS, MINUTE = 10**6, 60 * 10**9


@pytest.fixture(scope="module")
def seaweed():
    with tempfile.TemporaryDirectory(prefix="seaweed-") as folder, \
            Seaweed(pathlib.Path(folder)) as started:
        yield started


@pytest.fixture
def relay(seaweed):
    started = Relay(seaweed.port)
    yield started
    started.close()


@pytest.fixture
def url(workdir):
    return f"s3://profiles/{workdir.name}"


@pytest.fixture
def run(ringside, relay):
    return lambda *words, status=0, **env: ringside.run(*words, status=status,
                                                        env=aws(relay.url, **env))


def top(run, *words):
    return json.loads(run("top", "--json", *words).stdout)


def totals(run, *words):
    return {row["value"]: row["total"] for row in top(run, *words)["values"]}


def fetched(relay):
    return [line for line in relay.requests if line.startswith("GET") and "?" not in line]


def at(minutes):
    return datetime.datetime.fromtimestamp(START // 10**9 + minutes * 60,
                                           datetime.timezone.utc).isoformat()


@pytest.fixture
def local():
    """In memory, since a disk takes seconds to sync a thousand files and to delete them."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield pathlib.Path(folder)


def test_a_fleet_through_an_outage(ringside, build, local, relay, run, url):
    folders = [Folder(ringside, local / f"web-{number}") for number in range(4)]

    def start(folder):
        version = 1 + folders.index(folder) % 2
        return folder.start(
            f"--rotate 10ms --hz 997 --max-overhead none --push {url} --push-timeout 100s",
            "nice", build("steady.c"), FOREVER, 1,
            env=aws(relay.url, OTEL_SERVICE_NAME="shop",
                    OTEL_RESOURCE_ATTRIBUTES=f"host.name={folder.path.name},version={version}"))

    def pushed():
        return {line for line in relay.requests if line.startswith("PUT")}

    services = [start(folder) for folder in folders]
    wait_until(lambda: all(any(folder.path.name in line for line in pushed())
                           for folder in folders), "a file of each collector", 60)
    relay.is_down = True
    wait_until(lambda: relay.cuts >= 12, "tries during the outage", 60)
    folders[0].await_finished(5)
    services[0].kill()
    services[0] = start(folders[0])
    wait_until(lambda: sum(len(folder.finished()) for folder in folders) > 1050, "files", 100)
    for service in services:
        service.signal(signal.SIGUSR2)
    relay.is_down = False
    for service in services:
        service.stop()
        assert "not pushed yet" not in service.stderr and SECRET not in service.stderr
    for stderr in (service.stderr for service in services[1:]):
        assert 0 < stderr.count("cannot push to") == stderr.count(f"{url} again\n") < 3
        assert "warning: pushing to" not in stderr

    files = sorted((file for folder in folders for file in folder.finished()), key=start_of)
    assert len(pushed()) == len(files) > 1000
    assert top(run, url) == top(run, local)
    assert len(fetched(relay)) == len(files)
    assert any("start-after" in line for line in relay.requests)
    assert {"heavy", "light"} <= {row["name"] for row in top(run, local)["functions"]}
    by_host = totals(run, url, "--by", "host")
    assert by_host == {folder.path.name: top(run, folder.path)["total"] for folder in folders}

    middle = ["--from", start_of(files[500]).isoformat(), "--to", start_of(files[600]).isoformat()]
    for query in (["--stacks"], ["--by", "version", "--type", "wall"], ["--label", "version=2"],
                  ["--by", "time,host"]):
        relay.requests.clear()
        assert top(run, url, *middle, *query) == top(run, local, *middle, *query)
        assert 90 < len(fetched(relay)) < 120
    assert "0 files pushed" in run("push", local, "--url", url).stderr


@pytest.fixture
def hours(workdir, run, relay, url):
    """Version 1 on three hosts for 30 minutes, a dearer version 2 on one, and a long profile."""
    (workdir / "made").mkdir()
    for host, version in zip("abcd", "1112"):
        for minute in range(0, 30, 3):
            writer = Writer("cpu/nanoseconds", "inuse_space/bytes", seconds=60, version=1,
                            start=START + minute * MINUTE)
            writer.metadata(service="shop", host=host, version=version)
            writer.event(10, "main;serve", 1000 * MS + 1, state="running")
            writer.event(40, "main;parse", (3000 if version == "2" else 1000) * MS)
            writer.save(workdir / "made" / f"{host}{minute}.pb")
    Writer("cpu/nanoseconds", "inuse_space/bytes", seconds=3600, version=1).metadata(
        service="night job/../x", host="e").event(1300, "main;sum", 7).save(workdir / "made/e.pb")
    run("push", "made", "--url", url)
    keys = [line.removeprefix("PUT /profiles/") for line in relay.requests]
    relay.requests.clear()
    return keys


def test_a_bucket_by_time(run, relay, url, hours):
    report = top(run, url, "--by", "time")
    assert len(fetched(relay)) == len(hours)
    assert report == top(run, "made", "--by", "time") and report["interval_ns"] == 2 * MINUTE
    assert report["spikes"]
    for row in report["spikes"][:2]:
        assert top(run, url, "--from", row["from"], "--to", row["to"])["total"] == row["total"]


def test_keys_and_what_is_fetched(run, relay, url, hours, workdir):
    assert re.fullmatch(rf"{workdir.name}/shop/up-to-2m/2027-01-15/"
                        r"20270115T080000\.000Z_60001ms_[0-9a-f]{8}_a\.pb\.zst", hours[0])
    assert f"{workdir.name}/night_job_.._x/up-to-2h/" in hours[-1]
    for query, count in ((["--from", at(21.5), "--to", at(22)], 5), (["--label", "host=b"], 10),
                         (["--label", "service=night job/../x"], 1), (["--to", "+20s"], 7)):
        relay.requests.clear()
        assert top(run, url, *query) == top(run, "made", *query) != {"total": 0}
        assert len(fetched(relay)) == count
    relay.requests.clear()
    assert top(run, f"{url}/shop/", "--from", at(27))["total"] == 10_000 * MS + 4
    assert "start-after=" in relay.requests[1]
    assert top(run, f"s3://profiles/{hours[0]}")["total"] == 2000 * MS + 1


def test_a_compiler_gets_its_profile_from_a_bucket(run, url, build):
    run("record", "--dir", "made", "--rotate=1h", "--hz=2000", "--",
        build("slow_instruction.c"), 10**7)
    run("push", "made", "--url", url)
    words = ("convert", "--format", "llvm-sample", "-o", "-")
    from_bucket = run(*words, url).stdout
    assert re.search(r"^scramble:\d+:", from_bucket, re.M)
    assert from_bucket == run(*words, "made").stdout


def test_every_report_reads_a_bucket(run, url, hours, workdir):
    for words in (["tree"], ["list", "parse"], ["convert", "-f", "folded", "-o", "-"]):
        assert sorted(run(*words, url).stdout.splitlines()) == \
            sorted(run(*words, "made").stdout.splitlines())
    assert json.loads(run("info", "--json", url).stdout)["files"] == 41
    run("view", url, "-o", "page.html")
    assert (workdir / "page.html").stat().st_size
    run("push", url, "--url", f"{url}-copy")
    assert top(run, f"{url}-copy") == top(run, url)


def test_a_copy_keeps_its_key(run, relay, url, workdir):
    name = "20270115T080000.000Z_9ms_0000000a.pb.zst"
    Writer("cpu/nanoseconds", seconds=0.008).sample("main", 7).save(workdir / name)
    run("push", name, "--url", url)
    run("push", url, "--url", url)
    first, second = (line for line in relay.requests if line.startswith("PUT"))
    assert first == second and "_9ms_0000000a_" in first


def test_live_heaps_of_different_hosts_add_up(run, url, hours):
    expected = {"a": 2000 * MS + 1, "b": 2000 * MS + 1, "c": 2000 * MS + 1, "d": 4000 * MS + 1,
                "e": 7}
    for source in url, "made":
        assert totals(run, source, "--type", "inuse_space", "--by", "HOST") == expected
        assert top(run, source, "--type", "inuse_space")["total"] == sum(expected.values())
    report = json.loads(run("diff", url, "made", "--type", "inuse_space", "--json").stdout)
    assert report["before"] == report["after"] == sum(expected.values())
    done = run("diff", url, "--type", "inuse_space", "--before", "version=1", "--after",
               "version=2", "--json")
    report = json.loads(done.stdout)
    assert (report["before"], report["after"]) == pytest.approx((expected["a"], expected["d"]))
    assert "before has 3 of the live heaps and after 1" in done.stderr


def test_totals_need_no_memory_for_threads(ringside, runner, workdir):
    """Forty hosts, each with threads of its own that all have the same stack."""
    (workdir / "many").mkdir()
    for host in range(40):
        writer = Writer("cpu/nanoseconds", seconds=60, version=1).metadata(host=str(host))
        for thread in range(250):
            writer.sample("main;serve", 1, thread=f"{host}-{thread}".ljust(1000, "x"))
        writer.save(workdir / f"many/{host}.pb")

    def peak(*words):  # Each further core would hold a few files of its own.
        return int(runner.run(*on_one_core(), need("time"), "-f", "%M", BUILD / "ringside",
                              *words).stderr.split()[-1])

    one, labels = peak("info", "many/0.pb"), 10_000  # KiB
    assert peak("convert", "many", "-o", "all.otlp") > one + labels / 2
    assert peak("info", "many") < one + labels / 2
    assert peak("convert", "many", "--totals", "-o", "all.pb.zst") < one + labels / 2
    info = json.loads(ringside.run("info", "--json", "many").stdout)
    assert (info["labels"], info["stacks"]) == (["thread"], 1)
    assert ringside.read(workdir / "all.pb.zst").info["types"][0]["total"] == 10_000
    ringside.run("convert", "many/0.pb", "--totals", "-o", "one.pb.zst")
    assert ringside.read(workdir / "one.pb.zst").info["labels"] == []


def test_diff_of_versions_and_of_times(run, url, hours):
    done = run("diff", url, "--before", "version=1", "--after", "version=2", "--json")
    report = json.loads(done.stdout)
    assert (report["before"], report["after"]) == pytest.approx((20_000 * MS, 40_000 * MS))
    assert "scaled by 0.333" in done.stderr
    assert [row["name"] for row in report["functions"]
            if row["self"]["after"] > 1.1 * row["self"]["before"]] == ["parse"]
    done = run("diff", f"{url}/shop", "--before", f"..{at(20)}", "--after", f"{at(20)}..", "--json",
               "--fail-above", "25%", "-o", "page.html")
    report = json.loads(done.stdout)
    assert (report["before"], report["after"]) == pytest.approx((30_000 * MS, 30_000 * MS))


def test_objects_that_others_put_there(run, seaweed, url, workdir):
    assert seaweed.put(f"{workdir.name}/a & b/ü+ %41.folded", b"main;work 5\n")
    assert seaweed.put(f"{workdir.name}/broken.pb.zst", b"\x28\xb5\x2f\xfd and no more")
    assert seaweed.put(f"{workdir.name}/notes.txt", b"main;other 9\n")
    done = run("top", url, "--json")
    assert json.loads(done.stdout)["total"] == 5
    assert f"skipping {url}/broken.pb.zst" in done.stderr


def test_a_plain_recording_is_pushed_as_it_is_saved(ringside, build, relay, seaweed, url):
    profile = ringside.record(build("ending.c"), options=("--push", url), env=aws(relay.url))
    (line,) = relay.requests
    assert seaweed.get(line.removeprefix("PUT /profiles/")) == profile.path.read_bytes()
    assert f"/{profile.info['facts']['service']}/" in line
    assert profile.info["facts"]["service"] == build("ending.c").name
    assert f"1 file pushed to {url}" in profile.stderr


def test_a_real_store_takes_the_keys_of_a_profile(ringside, relay, url, workdir):
    (workdir / "keys").write_text(f"[shop]\naws_access_key_id = {KEY_ID}\n"
                                  f"aws_secret_access_key = {SECRET}\nendpoint_url = {relay.url}")
    (workdir / "in.folded").write_text("main;work 5\n")
    env = {"AWS_SHARED_CREDENTIALS_FILE": "keys", "AWS_PROFILE": "shop"}
    ringside.run("push", "in.folded", "--url", url, env=env)
    assert json.loads(ringside.run("top", url, "--json", env=env).stdout)["total"] == 5


def test_mistakes_are_named(run, url, hours):
    for words, env, message in [
        (["top", url], {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "check AWS_SECRET_ACCESS_KEY"),
        (["push", "made", "--url", url], {"AWS_ACCESS_KEY_ID": "x"}, "403 InvalidAccessKeyId"),
        (["top", url], {"AWS_ACCESS_KEY_ID": ""}, "needs AWS_ACCESS_KEY_ID"),
        (["top", "s3://absent"], {}, "NoSuchBucket"),
        (["top", "s3://id:wrong-secret@profiles"], {}, "write s3://BUCKET/PREFIX"),
        (["top", f"{url}/absent"], {}, "holds no profile"),
        (["top", f"{url}/absent.pb.zst"], {}, "NoSuchKey"),
        (["top", url, "--from", at(100)], {}, "the input starts at 2027-01-1"),
        (["top", url, "--label", "host=z"], {}, "no profile has host=z"),
        (["top", "made", "--label", "host=z"], {}, "no profile has host=z"),
        (["top", url, "--by", "hots"], {}, "did you mean 'host'"),
        (["diff", url, "--before", "7", "--after", "8"], {}, "KEY=VALUE or FROM..TO"),
    ]:
        stderr = run(*words, status=2, **env).stderr
        assert message in stderr and "wrong-secret" not in stderr


NEXT_PAGE = "<IsTruncated>true</IsTruncated><NextContinuationToken>a&amp;b</NextContinuationToken>"
SERIES = "<CommonPrefixes><Prefix>shop/up-to-2m/</Prefix></CommonPrefixes>"
KEY = "shop/up-to-2m/2027-01-15/20270115T08000{}.000Z_9ms_0000000a_a.pb.zst"


def listing(*keys, more=""):
    contents = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in keys)
    return 200, {}, f"<ListBucketResult>{more}{contents}</ListBucketResult>".encode()


@pytest.mark.parametrize("libcurl", [None, "libcurl-8.14", "libcurl"])
def test_every_libcurl_sends_what_is_signed(ringside, run, seaweed, url, workdir, libcurl):
    env = {"LD_LIBRARY_PATH": str(need_conda(libcurl) / "lib")} if libcurl else {}
    Writer("cpu/nanoseconds", seconds=5).sample("main", 7).save(workdir / "made.pb")
    url += "/c++ & ü=%41"
    done = run("push", "made.pb", "--url", url, LD_DEBUG="libs", **env)
    assert f"calling init: {env.get('LD_LIBRARY_PATH', '')}" in "".join(
        line for line in done.stderr.splitlines() if "libcurl.so.4" in line)
    assert json.loads(run("top", url, "--json", **env).stdout)["total"] == 7

    # Amazon's tokens are in base64. SeaweedFS takes any, once it has checked the signature.
    with Receiver() as server:
        server.will_answer(listing(more=NEXT_PAGE.replace("a&amp;b", "1+a/b=")), seaweed.answer)
        ringside.run("top", url, env=aws(server.url, **env), status=None)
    assert "continuation-token=1%2Ba%2Fb%3D" in server.requests[1].target
    assert server.requests[1].status == 200


def test_a_report_waits_as_long_as_the_bucket_asks(ringside):
    slow_down = 503, {"Retry-After": 1}, b""
    with Receiver() as server:
        server.will_answer(slow_down, listing("a.folded"), slow_down, (200, {}, b"main 1\n"))
        ringside.run("top", "s3://b", env=aws(server.url))
        times = [request.time for request in server.requests]
        assert times[1] - times[0] >= 1 and times[3] - times[2] >= 1
        server.will_answer((503, {"Retry-After": 3600}, b""))
        assert "left alone" in ringside.run("top", "s3://b", env=aws(server.url), status=2).stderr
        assert len(server.requests) == 5


def test_objects_are_fetched_together_and_again(ringside):
    meeting = threading.Barrier(16, timeout=20)

    def when_all_are_here(_):
        meeting.wait()
        return 503

    with Receiver() as server:
        server.will_answer(HANG_UP, listing(more=NEXT_PAGE),
                           listing(*(f"{n}.folded" for n in range(16))),
                           *[when_all_are_here] * 16, 404, (200, {}, b"main 1\n"))
        done = ringside.run("top", "s3://b", "--json", env=aws(server.url, AWS_REGION="eu-north-9",
                                                               AWS_SESSION_TOKEN="a-token"))
    assert json.loads(done.stdout)["total"] == 15 and not meeting.broken
    assert server.requests[2].query["continuation-token"] == "a&b"
    headers = server.requests[-1].headers
    assert headers["x-amz-security-token"] == "a-token"
    assert re.search("/eu-north-9/s3/.*x-amz-security-token", headers["Authorization"])


@pytest.mark.parametrize("answers, message", [
    ([(200, {}, b"<html>Welcome</html>")], "no S3 listing"),
    ([404], "HTTP 404; check AWS_ENDPOINT_URL"),
    ([(403, {}, b"<Error><Code>AccessDenied</Code><Message>No.</Message></Error>")], "No; pushing"),
    ([listing(more=NEXT_PAGE)], "no S3 listing"),
    ([listing("a.folded"), (200, {}, b"main 1\n" * 10**6)], "larger than the limit"),
    ([listing(more=SERIES), listing(KEY.format(2), KEY.format(1))], "out of order"),
    ([listing(more=SERIES), listing(KEY.format(1), KEY.format(1))], "out of order"),
    ([listing("a.folded", "b.folded"), (200, {}, b"main 1\n"),
      (403, {}, b"<Error><Code>AccessDenied</Code><Message>a-token</Message></Error>")],
     "HTTP 403 AccessDenied: ***; pushing needs"),
])
def test_no_report_comes_from_part_of_a_bucket(ringside, answers, message):
    with Receiver() as server:
        server.will_answer(*answers)
        done = ringside.run("top", "s3://b", status=2,
                            env=aws(server.url, AWS_SESSION_TOKEN="a-token"))
    assert message in done.stderr and not done.stdout
