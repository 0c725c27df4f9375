version: "2"

run:
  timeout: 20m
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose # a reply left open holds its connection
    - copyloopvar
    - durationcheck
    - errorlint # errors are wrapped, so == and type assertions miss them
    - gocheckcompilerdirectives # a mistyped go:embed or go:build is a plain comment
    - lll # 120 columns
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errorlint:
      errorf: false # %v is how a cause is kept out of errors.Is
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -ST1003, -QF1001, -QF1008]
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
