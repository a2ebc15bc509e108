# frozen_string_literal: true

require_relative 'collector'

module Ringside
  # One recording, from its start to its stop. A process has one agent, so where that is taken
  # already, the session is an interval and a label in the recording that has it.
  class Session
    HOOKS = { active_support: -> { ActiveSupportHook } }.freeze

    @starting = Mutex.new
    @said = {}

    class << self
      # Yields unless the process is being recorded. It never waits, so a trap handler may call it.
      def if_unrecorded
        return unless @starting.try_lock

        begin
          yield unless Ringside.recording?
        ensure
          @starting.unlock
        end
      end

      def warn_once(message)
        warn(message) unless @said[message]
        @said[message] = true
      end
    end

    def initialize(out: 'ringside.pb.zst', mode: nil, metadata: {}, hooks: [], **options)
      raise ArgumentError, 'unknown keyword: :quiet; the gem prints no summary' if options[:quiet]

      @path = File.expand_path(out)
      @hooks = Array(hooks).map { |hook| hook_for(hook) }
      @enabled = []
      @arguments = flags(output: @path, mode: mode && Array(mode).join(','), **options) +
                   metadata.map { |key, value| "--metadata=#{key}=#{value}" }
    end

    def start
      @collector = Session.if_unrecorded { Collector.new(@arguments).tap(&:start) }
      @pid = Process.pid
      @collector ? Context.current.repeat : join
      @hooks.each { |hook| @enabled << hook.tap(&:enable) }
      is_started = true
      self
    ensure
      stop unless is_started
    end

    # In a fork it is the parent's to stop.
    def open?
      @pid == Process.pid
    end

    def joined?
      !@collector
    end

    # The profile's path, if it wrote one.
    def stop
      return unless open?

      @pid = nil
      begin
        @enabled.reverse_each(&:disable)
      ensure
        joined? ? leave : @collector.stop.each { |warning| Session.warn_once(warning) }
      end
      @path unless joined?
    end

    def around
      start
      yield
    ensure
      stop
    end

    private

    def flags(options)
      options.filter_map do |name, value|
        "--#{name.to_s.tr('_', '-')}#{"=#{value}" unless value == true}" if value
      end
    end

    def hook_for(hook)
      return hook if hook.respond_to?(:enable) && hook.respond_to?(:disable)

      HOOKS.fetch(hook) do
        raise ArgumentError, "#{hook.inspect} is no hook; give #{HOOKS.keys.inspect[1..-2]} " \
                             'or an object with enable and disable'
      end.call
    end

    def name
      File.basename(@path)
    end

    def join
      Session.warn_once("ringside: warning: #{name} is not written, because this process is " \
                        "being recorded already; select it there with --label profile=#{name}")
      @context = Context.current
      @outer_labels = @context.swap_labels(profile: name)
      Ringside.mark_begin("profile #{name}")
    end

    # Only a thread itself can change its labels.
    def leave
      return unless @context.equal?(Context.current)

      Ringside.mark_end("profile #{name}")
      @context.swap_labels(@outer_labels)
    end
  end
end
