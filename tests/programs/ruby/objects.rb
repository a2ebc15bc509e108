# Makes three million objects of one class and keeps a million of another, across compaction.
require_relative "measure"

class Brief; end
class Kept; end
class Dropped; end

def churn = 3_000_000.times { Brief.new }
def hoard = Array.new(1_000_000) { Kept.new }
def borrow = Array.new(300_000) { Dropped.new }
def write_letters = Array.new(100_000) { String.new << ("x" * 1000) }
def write_books = Array.new(20) { "x" * (2 << 20) }
def make_nameless(kind) = 200_000.times { kind.new }

wait_for_go
$dropped = borrow
$kept = hoard
churn
make_nameless(Class.new)
$texts = [write_letters, write_books]
$dropped.select!.with_index { |_, index| index % 3 == 0 } # The holes make objects move.
GC.compact
puts "moved #{GC.stat(:total_moved_objects)}"
$dropped.clear # These are now freed at their new addresses.
GC.start
