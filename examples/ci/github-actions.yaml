# A workflow for a repository of Argo CD manifests. Findings appear on the pull request's lines.
name: argo-why

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      # The module is not published yet: point ARGO_WHY_GIT_URL at your copy of its repository.
      - name: Install the plugin
        env:
          URL: ${{ vars.ARGO_WHY_GIT_URL }}
        run: |
          git clone --depth 1 "$URL" "$RUNNER_TEMP/argo-why"
          go install -C "$RUNNER_TEMP/argo-why" ./cmd/kubectl-argo_why
      - run: kubectl-argo_why check -f apps/ --argocd-version 3.2 -o github
