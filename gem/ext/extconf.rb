# frozen_string_literal: true

require 'mkmf'

abort 'ringside works only on Linux' unless RUBY_PLATFORM.include?('linux')

# A Ruby from conda names the compiler that it was built with, which does not come with it.
RbConfig::MAKEFILE_CONFIG['CC'] = 'cc' unless find_executable(RbConfig::CONFIG['CC'].split.first)

create_makefile('ringside/native')
