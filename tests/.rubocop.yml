# A program that is made to be profiled is odd on purpose: it allocates for nothing, evaluates
# strings and repeats itself. So only its layout and real mistakes are checked.
inherit_from: ../.rubocop.yml

Metrics:
  Enabled: false
Metrics/MethodLength:
  Enabled: false
Naming:
  Enabled: false
Security:
  Enabled: false
Style:
  Enabled: false
Lint/EmptyClass:
  Enabled: false
Lint/EmptyBlock:
  Enabled: false
