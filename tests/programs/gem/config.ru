require 'ringside'
require_relative 'measure'

class Shop
  TEXT = { 'content-type' => 'text/plain' }.freeze

  def call(env)
    return [200, TEXT.dup, ['quick']] if env['PATH_INFO'] == '/quick'

    render_page
    [201, TEXT.dup, Enumerator.new { |body| stream_rows(body) }]
  end

  def render_page = spin('page')

  def stream_rows(body)
    spin('rows')
    body << Process.pid.to_s
  end
end

use Rack::Lint
map '/closed' do
  use Ringside::Middleware
  run Shop.new
end
map '/' do
  use Ringside::Middleware, permit: ->(request) { request.get_header('HTTP_X_KEY') == 'open' }
  run Shop.new
end
