# What the gem's test programs share.

def cpu_now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)

# Uses that much CPU time, and prints how much it really was, as "NAME NANOSECONDS".
def spin(name, seconds = 0.15)
  start = cpu_now
  while cpu_now - start < seconds * 1e9
    count = 0
    count += 1 while count < 20_000
  end
  $stdout.syswrite("\n#{name} #{cpu_now - start}\n")
end

def check(what)
  yield or abort "failed: #{what}"
end

def failure_of
  yield
  abort 'it should have failed'
rescue Ringside::Error, ArgumentError => e
  e.message
end
