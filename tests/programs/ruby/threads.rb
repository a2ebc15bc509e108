# Two threads compete for the GVL, while others wait in their own ways.
require_relative "measure"

def compete(stop)
  Array.new(1000) { "litter".dup } until wall_now > stop
end

def named(name)
  Thread.new do
    Thread.current.name = name
    yield
  end
end

def await_work(queue) = queue.pop
def await_bytes(pipe) = pipe.read(1)
def doze = sleep

reader, _writer = IO.pipe
waiters = [named("queued") { await_work(Queue.new) }, named("reading") { await_bytes(reader) },
           named("dozing") { doze }]
Thread.pass until waiters.all?(&:stop?)
wait_for_go
collections = GC.count
stop = wall_now + 2e9
%w[left right].map { |name| named(name) { compete(stop) } }.each(&:join)
GC.start
puts "collections #{GC.count - collections}"
fiber = Fiber.new { loop { Fiber.yield } }
10.times { fiber.resume }
