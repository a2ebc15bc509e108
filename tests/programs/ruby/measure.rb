# What the programs in this folder measure about themselves; see ../measure.h.

$stdout.sync = true

def cpu_now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
def wall_now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

def measure(name)
  cpu = cpu_now
  wall = wall_now
  yield
  puts "#{name}_cpu #{cpu_now - cpu}\n#{name}_wall #{wall_now - wall}"
end

# Returns when standard input ends, so that a test can attach first.
def wait_for_go
  puts "ready #{Process.pid}"
  $stdin.read
end

def spin(seconds)
  stop = cpu_now + (seconds * 1e9)
  until cpu_now > stop
    count = 0
    count += 1 while count < 20_000
  end
end
