# frozen_string_literal: true

require 'ringside'
require 'rspec/core'

# Labels each example, with its hooks, as `test`.
RSpec.configure do |config|
  config.around do |example|
    test = example.full_description
    Ringside.label(test:) { Ringside.mark(test) { example.run } }
  end
end
