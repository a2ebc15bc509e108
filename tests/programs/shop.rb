# Spends time in a method of its own, in the standard library and in garbage collection.
require 'set'

# Makes objects, and keeps few of them.
class Cart
  def total = Set.new(Array.new(100) { |price| "item #{price}" }).size
end

2000.times { Cart.new.total }
