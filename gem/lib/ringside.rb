# frozen_string_literal: true

require 'ringside/native'
require_relative 'ringside/context'
require_relative 'ringside/session'
require_relative 'ringside/version'

# Starts and stops the ringside profiler, and tells it what the program is doing.
# `sample`, `mark_begin`, `mark_end`, `pause`, `resume` and `recording?` are in ext/native.c.
module Ringside
  # A recording could not be started or written.
  class Error < StandardError; end

  autoload :ActiveSupportHook, "#{__dir__}/ringside/active_support_hook"
  autoload :Middleware, "#{__dir__}/ringside/middleware"
  private_constant :Collector, :Context, :Native, :Session

  class << self
    # Records the whole process while the block runs, and returns the block's value.
    def profile(**options, &)
      raise ArgumentError, 'Ringside.profile needs a block; or use start and stop' unless
        block_given?

      Session.new(**options).around(&)
    end

    # Returns once the recording has begun.
    def start(**options)
      raise Error, 'Ringside.start was called twice; call Ringside.stop first' if @started&.open?

      @started = Session.new(**options).start
      self
    end

    # Returns the profile's path once it is written; nil if there is none.
    def stop
      session = @started
      @started = nil
      session&.stop
    end

    # Labels this thread's samples: in the block, or else from now on. nil removes a label.
    def label(labels)
      previous = Context.current.swap_labels(labels)
      return self unless block_given?

      begin
        yield
      ensure
        Context.current.swap_labels(previous)
      end
    end

    # Puts this thread in a tracing span: in the block, or else from now on. An id is an Integer or
    # hex digits. `span(nil)` leaves the span.
    def span(span_id, trace_id: nil, local_root_span_id: nil)
      previous = Context.current.swap_span(Context.span_of(trace_id, span_id, local_root_span_id))
      return self unless block_given?

      begin
        yield
      ensure
        Context.current.swap_span(previous)
      end
    end

    # Puts the block on this thread's timeline; without one, an instant.
    def mark(name)
      return Native.mark(name) && self unless block_given?

      name = -name.to_s # The block may change the original.
      begin
        mark_begin(name)
        yield
      ensure
        mark_end(name)
      end
    end
  end

  # Finalizers run after every at_exit block, and Minitest runs its tests in one of those.
  @until_exit = Object.new
  ObjectSpace.define_finalizer(@until_exit, proc { stop })
end
