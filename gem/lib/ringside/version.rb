# frozen_string_literal: true

module Ringside
  VERSION = '0.1.0'
end
