# frozen_string_literal: true

require 'io/wait'

module Ringside
  # `ringside attach` on this process.
  class Collector
    # The command runs under a shell that is left an orphan, so that the program's own Process.wait
    # neither takes it nor waits for it. The shell holds it back until it is allowed to trace us.
    SUPERVISOR = <<~SH
      exec 3<&0
      { read -r _ <&3 || exit; "$@" 3<&- & echo "@collector $!"; wait $!; echo "@status $?"; } &
      echo "@supervisor $!"
    SH
    ATTACHED = 'ringside: attached to process'
    START_TIMEOUT = 60

    def initialize(arguments)
      @command = [ENV.fetch('RINGSIDE', 'ringside'), 'attach', Process.pid.to_s, *arguments]
      @lines = []
    end

    # Returns once it is recording.
    def start
      launch
      is_ready = read_until(ATTACHED, START_TIMEOUT) && read_until('@collector ')
      raise Error, "ringside could not start recording: #{failure}" unless is_ready
    ensure
      abandon unless is_ready
    end

    # Returns its warnings, once the profile is written.
    def stop
      signal(:TERM)
      read_until('@status ')
      raise Error, "ringside could not finish the profile: #{failure}" unless number(:status)&.zero?

      @lines.grep(/\Aringside: warning: (?!injecting)/)
    ensure
      release
    end

    private

    def launch
      @output, writer = IO.pipe
      IO.pipe do |gate, opener|
        reap(Process.spawn('/bin/sh', '-c', SUPERVISOR, 'sh', *@command,
                           in: gate, %i[out err] => writer, pgroup: true))
        writer.close
        Native.allow_tracer(number(:supervisor)) if read_until('@supervisor ')
        opener.puts
      end
    rescue SystemCallError => e
      raise Error, "ringside could not be started: #{e.message}"
    ensure
      writer&.close
    end

    # False if the command ends first, or is silent for that many seconds.
    def read_until(start, timeout = nil)
      until @lines.any? { |line| line.start_with?(start) }
        return false if number(:status) || !@output.wait_readable(timeout)

        line = @output.gets or return false
        @lines << line.force_encoding(Encoding::UTF_8).scrub.chomp
      end
      true
    end

    def number(name)
      @lines.grep(/\A@#{name} \d+\z/).first&.split&.last&.to_i
    end

    # Once it has ended, its id may be anyone's.
    def signal(name)
      Process.kill(name, number(:collector)) if !read_until('@status ', 0) && number(:collector)
    rescue Errno::ESRCH
      nil
    end

    def failure
      case (status = number(:status))
      when 126, 127 then "cannot run '#{@command.first}'; install it, or set RINGSIDE to its path"
      when nil then 'it does not answer'
      when 128.. then "it was killed by signal #{status - 128}"
      else @lines.grep(/\Aringside: (?!warning|attached)/).join(' ').delete_prefix('ringside: ')
      end
    end

    def abandon
      return unless @output

      read_until('@collector ', 1)
      signal(:TERM)
      release
    end

    # Orphans come back to a program that is a container's first process.
    def release
      Native.allow_tracer(0)
      reap(number(:supervisor)) if number(:status)
      @output.close
    end

    def reap(pid)
      Process::Status.wait(pid) # Unlike Process.wait, it leaves $? alone and never raises.
    end
  end
end
