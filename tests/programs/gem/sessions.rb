# Starts and stops recordings in the way that its argument names.
at_exit { Ringside.sample(3) if ARGV == ['repeated'] }
require 'ringside'
require_relative 'measure'

def sampled(name, &) = Ringside.profile(out: "#{name}.pb.zst", mode: :custom, &)

def repeated
  Ringside.start(out: 'first.pb.zst', mode: :custom)
  check('recording') { Ringside.recording? }
  puts(failure_of { Ringside.start })
  Ringside.sample(1)
  sampled('nested') { Ringside.sample(10) }
  check('the path') { Ringside.stop == File.expand_path('first.pb.zst') }
  Ringside.sample(100)
  failure_of { sampled('raised') { Ringside.sample(2) && raise(ArgumentError) } }
  started = Queue.new
  trap(:USR1) { started << Ringside.start(out: 'unstopped.pb.zst', mode: :custom) }
  Process.kill(:USR1, Process.pid)
  started.pop
end

class Order; end

def objects
  Ringside.profile(out: 'objects.pb.zst', mode: :alloc, alloc_interval: 1) do
    kept = Array.new(100) { Order.new }
    200.times { Order.new }
    GC.start
    kept
  end
end

def forks
  sampled('forks') do
    fork { Ringside.sample(10) }
    check('only its own children') { Process.waitall.map { |_, status| status.to_i } == [0] }
    Ringside.sample(1)
  end
  Ringside.start(out: 'parent.pb.zst', mode: :custom)
  Process.wait(fork { Ringside.sample(20) })
  Ringside.sample(2)
  Ringside.stop
end

def waits
  Ringside.profile(out: 'waits.pb.zst', mode: :wall) do
    child = fork { Ringside.label(who: :child) { 4.times { sleep 0.5 } } }
    Ringside.label(who: :parent) { Process.wait(child) }
  end
end

def mistakes
  descriptors = Dir.children('/proc/self/fd').size
  [{ mode: :cpus }, { out: 'missing/a.pb.zst' }, { out: 'a.txt' }, { hertz: 5 }, { quiet: true },
   { hooks: :rails }].each do |options|
    puts(failure_of { Ringside.profile(**options) { abort 'the block ran' } })
  end
  command = ENV.delete('RINGSIDE')
  ENV['PATH'] = Dir.pwd
  puts(failure_of { Ringside.start })
  ENV['RINGSIDE'] = command
  sampled('afterwards') { Ringside.sample(1) }
  check('no descriptor is left') { Dir.children('/proc/self/fd').size == descriptors }
end

def killed
  Ringside.start(mode: :custom)
  collector = Dir['ringside.pb.zst.*.part'].first until collector
  Process.kill(:KILL, collector[/\d+/].to_i)
  puts(failure_of { Ringside.stop })
end

def hooks
  require 'active_support'
  notify = ActiveSupport::Notifications.method(:instrument)
  calls = []
  own = Struct.new(:enable, :disable).new
  %i[enable disable].each { |call| own.define_singleton_method(call) { calls << call } }
  Ringside.profile(out: 'hooks.pb.zst', mode: :custom, hooks: [:active_support, own]) do
    notify.call('process_action.action_controller', controller: 'Shop', action: 'index') do
      notify.call('sql.active_record', name: 'User Load', sql: 'secret') { Ringside.sample(5) }
      failure_of { notify.call('fails.app') { raise ArgumentError } }
      notify.call('!internal.app') { Ringside.sample(2) }
    end
    Ringside.sample(100)
  end
  check('its own hook') { calls == %i[enable disable] }
  puts "listening #{ActiveSupport::Notifications.notifier.listening?('any.app') ? 1 : 0}"
end

send(ARGV.fetch(0))
