# An RSpec suite that knows nothing of ringside.
require_relative 'measure'

RSpec.describe 'A shop' do
  it('is cheap') { expect(spin('cheap', 0.1)).to be_positive }
  it('is dear') { expect(spin('dear', 0.2)).to be_positive }
  it('fails') { raise 'on purpose' }
end
