# frozen_string_literal: true

module Ringside
  # A thread's labels and span. The agent keeps neither, so this is what a block restores at its
  # end, and what a recording that starts later is told.
  class Context
    NO_SPAN = [0, 0, 0].freeze

    # A thread's and not a fiber's, as the agent's labels are.
    def self.current
      Thread.current.thread_variable_get(:ringside) ||
        Thread.current.thread_variable_set(:ringside, new)
    end

    def self.span_of(trace_id, span_id, local_root_span_id)
      [id_of(trace_id, 128), id_of(span_id, 64), id_of(local_root_span_id, 64)]
    end

    def self.id_of(id, bits)
      number = id.is_a?(String) && id.b.match?(/\A\h+\z/) ? id.hex : id || 0
      return number if number.is_a?(Integer) && number >= 0 && number.bit_length <= bits

      raise ArgumentError, "#{id.inspect} is no id; give up to #{bits / 4} hex digits or an Integer"
    end
    private_class_method :id_of

    def initialize
      @labels = {}
      @span = NO_SPAN
    end

    # Returns the values that these keys had.
    def swap_labels(labels)
      labels.to_h do |key, value|
        key = key.to_s
        previous = @labels.delete(key)
        @labels[key] = value unless value.nil?
        Native.set_label(key, value)
        [key, previous]
      end
    end

    def swap_span(span)
      previous = @span
      Native.set_span(*@span = span)
      previous
    end

    def repeat
      @labels.each { |key, value| Native.set_label(key, value) }
      Native.set_span(*@span) unless @span == NO_SPAN
    end
  end
end
