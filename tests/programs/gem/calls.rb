# Makes each of the gem's calls. With a file's name, it records them itself.
require 'ringside'
require_relative 'measure'

def count_misses = Ringside.sample(7)

def label_and_sample
  Ringside.label(job: :outer, 'größe' => 'zwölf'.encode('UTF-16LE')) do
    count_misses
    failure_of { Ringside.label(job: 'inner') { count_misses && raise(ArgumentError) } }
    Thread.new { Ringside.sample(1000) }.join
    count_misses
  end
  Ringside.span('00f067aa0ba902b7', trace_id: (0xab << 120) + 1, local_root_span_id: 0x77) do
    Ringside.span(5) { Ringside.sample }
    Ringside.sample(20)
  end
  Ringside.label(odd: "cut\0#{'x' * 1000}") { Ringside.sample(300) }
end

def work
  label_and_sample
  Ringside.mark(:instant)
  Ringside.mark('interval') { Ringside.label(phase: 'busy') { spin('busy') } }
  Ringside.pause
  Ringside.sample(50_000)
  Ringside.resume
  :finished
end

failure_of { Ringside.sample(-1) }
['xyz', '', -1, 1 << 64, 1.5].each { |id| failure_of { Ringside.span(id) } }
check('stop without start') { Ringside.stop.nil? }
Ringside.label(early: 'yes')
value = if ARGV.empty?
          work
        else
          Ringside.profile(out: ARGV[0], mode: %i[cpu custom], metadata: { build: 42 }) { work }
        end
check('the value of the block') { value == :finished }
puts "recording #{Ringside.recording? ? 1 : 0}"
