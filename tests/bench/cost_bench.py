"""What one more sample costs in CPU time and in file: a long run less a short one."""

import subprocess

from bench import Row, finish_with_cpu_seconds, in_turn, perf_record, perf_samples, program

HZ = 5000
ROUNDS = 3
SHORT, LONG = 1500, 7500  # milliseconds
# Both runs must meet a kernel frame, or loading the kernel's names would count for only one.
IN_KERNEL_FIRST = ["sh", "-c", 'dd if=/dev/zero of=/dev/null bs=1M count=1000; exec "$@"', "sh"]


def per_extra_sample(measure):
    def difference():
        short, long = (measure([*IN_KERNEL_FIRST, program("busy"), duration, 1])
                       for duration in (SHORT, LONG))
        samples, seconds, size = (more - less for more, less in zip(long, short))
        return {"cpu": seconds * 1e6 / samples, "file": size / samples}

    return difference


def rows(ringside):
    runner = ringside.runner

    def ours(command):
        path = ringside.new_profile_path()
        recording = ringside.start("record", "-o", path, "--mode=cpu", "--hz", HZ, "--", *command)
        seconds = finish_with_cpu_seconds(recording)
        return ringside.read(path).info["samples"], seconds, path.stat().st_size

    def perfs(command):
        path = runner.folder / "perf.data"
        path.unlink(missing_ok=True)
        runner.run(*perf_record(HZ, path), *command)
        report = runner.start("perf", "report", "--stdio", f"--input={path}",
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        seconds = finish_with_cpu_seconds(report)
        return perf_samples(runner, path), seconds, path.stat().st_size

    costs = in_turn(ROUNDS, {"ours": per_extra_sample(ours), "perf": per_extra_sample(perfs)})
    yield Row("collector CPU per extra sample", costs["ours"]["cpu"], "µs",
              "perf report", costs["perf"]["cpu"], ratio_at_most=1 / 30)
    yield Row("file per extra sample", costs["ours"]["file"], "B",
              "perf, 8 KB stacks", costs["perf"]["file"], at_most=4)
