# A Minitest suite that knows nothing of ringside.
require 'minitest/autorun'
require_relative 'measure'

class ShopTest < Minitest::Test
  def test_cheap = assert(spin('cheap', 0.1))
  def test_dear = assert(spin('dear', 0.2))
  def test_failing = flunk('on purpose')
end

class ParallelTest < Minitest::Test
  parallelize_me!

  def setup = spin('parallel', 0.1)
  def test_parallel = pass
end
