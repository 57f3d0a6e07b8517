version: 2
project_name: kubectl-argo-why

builds:
  - main: ./cmd/kubectl-argo_why
    binary: kubectl-argo_why
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/argo-why/kubectl-argo-why/pkg/internal/cli.version=v{{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "{{ .ProjectName }}_v{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE]

checksum:
  name_template: checksums.txt

release:
  github:
    owner: argo-why
    name: kubectl-argo-why
  prerelease: auto

# Writes dist/krew/argo-why.yaml. The Krew index gets the same text from krew/argo-why.yaml, and a
# test keeps the two alike.
krews:
  - name: argo-why
    skip_upload: true
    repository:
      owner: kubernetes-sigs
      name: krew-index
    homepage: https://github.com/argo-why/kubectl-argo-why
    short_description: Explain why an Argo CD Application is OutOfSync
    description: |
      Says which field of an Argo CD Application differs, who wrote it, what
      happens next, and where the smallest change that lasts belongs. Finds
      ignore rules and sync options that do nothing, in a cluster or in files.
      It only reads: fixes are printed, never applied.
    caveats: |
      For completion in kubectl, and for `argocd why`, make these links:
        cd "${KREW_ROOT:-$HOME/.krew}/bin"
        ln -s kubectl-argo_why kubectl_complete-argo_why
        ln -s kubectl-argo_why argocd-why
