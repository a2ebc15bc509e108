# For so many seconds, does all that changes Ruby's stacks and objects under a profiler.
require_relative "measure"

Warning[:experimental] = false
GC.auto_compact = true

def check(value, expected)
  abort "got #{value.inspect}, not #{expected.inspect}" unless value == expected
end

def switch_fibers
  numbers = Enumerator.new { |out| 200.times { |number| out << number.to_s } }
  check Array.new(200) { numbers.next.to_i }.sum, 19_900
  check Array.new(50) { |number| Fiber.new { Fiber.yield(number) } }.sum(&:resume), 1225
end

def make_code(round)
  50.times do |number|
    kind = Class.new
    kind.class_eval("def value = [#{number}].map { |x| x + #{round} }.first", "made-#{round}.rb")
    kind.define_method(:twice) { 2 * value }
    check Array.new(40) { kind.new.twice }.last, 2 * (number + round)
  end
end

def fall(depth)
  depth.zero? ? raise(ArgumentError, "bottom") : [depth].each { fall(depth - 1) }
ensure
  "#{depth}" =~ /\d/
end

def endless = endless

def raise_errors
  50.times do |depth|
    fall(depth)
  rescue ArgumentError => error
    check error.message, "bottom"
  end
  endless
rescue SystemStackError
  nil
end

def run_threads
  queue = Queue.new
  threads = Array.new(4) { |number| Thread.new { switch_fibers || (queue << number) } }
  threads.each(&:join)
  check Array.new(4) { queue.pop }.sum, 6
end

def run_ractors
  ractors = Array.new(2) { Ractor.new { Array.new(20_000) { |number| number.to_s }.sum(&:size) } }
  check ractors.sum { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }, 177_780
end

def in_child(&work)
  Process.wait(fork(&work))
  check $?.success?, true
end

wait_for_go
stop = wall_now + (Float(ARGV.first) * 1e9)
kept = []
rounds = 0
while wall_now < stop || rounds < 2
  kept[rounds % 20] = Array.new(5000) { |number| { number => "x" * (number % 300) } }
  switch_fibers
  make_code(rounds)
  raise_errors
  run_threads
  GC.compact
  in_child { make_code(rounds) && GC.compact }
  # In a child, since a process has fewer hooks once it has had a Ractor.
  in_child { (GC.auto_compact = false) || run_ractors || switch_fibers }
  rounds += 1
end
puts "rounds #{rounds}"
