# Renders and parses pages under a stack as deep as a web framework's, and prints the median CPU
# time of a batch. With a mode and an interval for arguments, stackprof watches it.
require "erb"
require "json"

Item = Struct.new(:name, :price, :tags)
PAGE = ERB.new("<% items.each do |item| %><li><%= ERB::Util.h(item.name) %>: " \
               "<%= item.price %><% end %>")
PAGE.def_method(Object, "render(items)")

def request(number)
  items = Array.new(40) { |i| Item.new("item <#{i}>", i * number % 97, %w[a b c].rotate(i)) }
  cheapest = items.sort_by(&:price).group_by { |item| item.tags.first }.transform_values(&:first)
  render(items).size + JSON.parse(JSON.generate(cheapest.transform_values(&:to_h))).size
end

def through_layers(depth, &work)
  depth.zero? ? work.call : [depth].each { through_layers(depth - 1, &work) }
end

def batch
  start = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond)
  through_layers(25) { 250.times { |number| request(number) } }
  Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond) - start
end

require "stackprof"
StackProf.start(mode: ARGV[0].to_sym, interval: Integer(ARGV[1]), raw: true) if ARGV.any?
puts "cost #{Array.new(31) { batch }.sort[15]}"
StackProf.stop
