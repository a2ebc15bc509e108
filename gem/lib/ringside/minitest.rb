# frozen_string_literal: true

require 'minitest'
require 'ringside'

module Ringside
  # Labels each test, with its setup and teardown, as `test`.
  module MinitestLabels
    def run
      test = "#{self.class}##{name}"
      Ringside.label(test:) { Ringside.mark(test) { super } }
    end
  end
end

Minitest::Test.prepend(Ringside::MinitestLabels)
