# frozen_string_literal: true

module Ringside
  VERSION = '0.2.0'
end
