# frozen_string_literal: true

require 'rack'
require 'ringside'
require 'tmpdir'

module Ringside
  # Answers a permitted request that has `ringside` in its query with a profile of itself.
  class Middleware
    # By the query's value: the file's extension and the content type.
    FORMATS = {
      'html' => ['html', 'text/html; charset=utf-8'],
      'ringside' => ['pb.zst', 'application/octet-stream'],
      'pprof' => ['pb.gz', 'application/octet-stream'],
      'firefox' => ['firefox.json', 'application/octet-stream']
    }.freeze
    private_constant :FORMATS

    # `permit` gets the Rack::Request. The other options are those of Ringside.profile.
    def initialize(app, permit: nil, **options)
      @app = app
      @permit = permit
      @options = options
    end

    def call(env)
      query = query_of(env)
      return @app.call(env) unless query.key?('ringside') && @permit&.call(Rack::Request.new(env))

      Dir.mktmpdir('ringside') { |folder| profile(env, query, folder) }
    end

    private

    # A query that cannot be read is the app's to refuse.
    def query_of(env)
      text = env['QUERY_STRING']
      text&.b&.include?('ringside') ? Rack::Utils.parse_query(text) : {}
    rescue ArgumentError, RangeError
      {}
    end

    def profile(env, query, folder)
      extension, type = FORMATS.fetch(query['ringside'], FORMATS['html'])
      session = start("#{folder}/request.#{extension}", query['ringside_mode'])
    rescue Error, ArgumentError => e
      without_profile(env, e.message)
    else
      return without_profile(env, 'this process is being recorded already') if session.joined?

      status = serve(env)
      answer(session.stop, type, status)
    ensure
      session&.stop
    end

    def start(out, mode)
      Session.new(**@options, **{ mode: }.compact, out:).start
    end

    def labelled(env, &)
      Ringside.label(request: "#{env['REQUEST_METHOD']} #{env['PATH_INFO']}", &)
    end

    # A body may do its work only as it is read.
    def serve(env)
      labelled(env) do
        status, _headers, body = @app.call(env)
        body.each(&:itself) if body.respond_to?(:each)
        status
      ensure
        body.close if body.respond_to?(:close)
      end
    end

    def answer(path, type, app_status)
      headers = { 'content-type' => type, 'cache-control' => 'no-store',
                  'x-ringside-status' => app_status.to_s }
      headers['content-disposition'] = "attachment; filename=#{File.basename(path)}" unless
        path.end_with?('.html')
      [200, headers, [File.binread(path)]]
    end

    def without_profile(env, reason)
      status, headers, body = labelled(env) { @app.call(env) }
      [status, headers.merge('x-ringside-error' => reason.b.tr('^ -~', '?')), body]
    end
  end
end
