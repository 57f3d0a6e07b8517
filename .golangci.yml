version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - lll
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    lll: {line-length: 120, tab-width: 4}
    # Errors start with names, such as Argo CD and Redis.
    staticcheck: {checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022]}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
