# frozen_string_literal: true

require_relative 'lib/ringside/version'

Gem::Specification.new do |spec|
  spec.name = 'ringside'
  spec.version = Ringside::VERSION
  spec.summary = 'Profile a block, a request or each test with the ringside profiler'
  spec.description = 'Starts and stops ringside from Ruby, and tells it what the program is ' \
                     'doing: labels, spans, markers and custom samples.'
  spec.authors = ['The ringside project']
  spec.required_ruby_version = '>= 3.1'
  spec.requirements = ['Linux', 'the ringside command, for recording']
  spec.files = Dir.glob('{lib/**/*.rb,sig/*.rbs,ext/*.{c,rb},ext/agent/ringside.h}', base: __dir__)
  spec.extensions = ['ext/extconf.rb']
end
