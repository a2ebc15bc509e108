# Splits its time among methods that compute, call the kernel and sleep.
require_relative "measure"

module Shop
  class Cart
    def total = spin(0.4)
    def self.fill = [1].each { spin(0.4) }
  end
end

def read_zeros
  stop = cpu_now + 4e8
  buffer = String.new
  File.open("/dev/zero") { |zeros| zeros.read(4 << 20, buffer) until cpu_now > stop }
end

def nap = sleep(0.6)

wait_for_go
measure(:total) { Shop::Cart.new.total }
measure(:read_zeros) { read_zeros }
measure(:nap) { nap }
measure(:fill) { Shop::Cart.fill }
