AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ['build*/**/*', '**/node_modules/**/*']

Layout/LineLength:
  Max: 100

Metrics/MethodLength:
  Max: 15

# The gem has no entry on any server.
Gemspec/RequireMFA:
  Enabled: false
