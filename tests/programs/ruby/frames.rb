# Stacks of every kind of frame. Its argument is the extension; the gem is in gems/ here.
require_relative "measure"
require "tempfile"
require "./gems/abacus-1.2.0/lib/abacus"
require ARGV.first

def descend(depth) = depth.zero? ? native_sample : descend(depth - 1)

def in_worker = spin(0.2)

Abacus.count { Tempfile.create { native_each { native_work } } }
Process.wait(fork { in_worker })
descend(100)
descend(3000)

# Far enough into a method for each part of Ruby's index of lines.
eval("def long\n#{"  $seen = native_sample\n" * 300}end", nil, "long.rb", 1)
long

# One def that runs in two classes. A match takes the method's place in its environment.
[Left = Class.new, Right = Class.new].each do |owner|
  owner.class_eval { def shared(text) = text =~ /a/ && [1].each { native_sample } }
end
[Left, Right, Right, Left, Right].each { |owner| owner.new.shared("a") }

# Code that is freed leaves its address to other code.
def make(line) = eval("[1].each { native_sample }", nil, "made.rb", line)

1.upto(200) do |line|
  make(line)
  GC.start(full_mark: false)
  sleep 0.001
end
