name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      # The lab's programs include two builds of Argo CD, at five minutes each.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/argo-why-lab
          key: lab-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('test/lab/install.sh', 'test/lab/*.jq', '.ci/run') }}
      # The lab runs in a network namespace, and Ubuntu lets no ordinary user set one up.
      - run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: PATH="$RUNNER_TEMP/bin:$PATH" .ci/run
