# frozen_string_literal: true

# For a program that `ringside record` or `attach` profiles: the hook stays on.
require 'ringside'

Ringside::ActiveSupportHook.enable
