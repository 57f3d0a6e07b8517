# The template that krew-release-bot fills in for the Krew index, at each release.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: argo-why
spec:
  version: {{ .TagName }}
  homepage: https://github.com/argo-why/kubectl-argo-why
  shortDescription: Explain why an Argo CD Application is OutOfSync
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
  platforms:
  - selector:
      matchLabels: {os: linux, arch: amd64}
    {{ addURIAndSha "https://github.com/argo-why/kubectl-argo-why/releases/download/{{ .TagName }}/kubectl-argo-why_{{ .TagName }}_linux_amd64.tar.gz" .TagName }}
    bin: kubectl-argo_why
  - selector:
      matchLabels: {os: linux, arch: arm64}
    {{ addURIAndSha "https://github.com/argo-why/kubectl-argo-why/releases/download/{{ .TagName }}/kubectl-argo-why_{{ .TagName }}_linux_arm64.tar.gz" .TagName }}
    bin: kubectl-argo_why
  - selector:
      matchLabels: {os: darwin, arch: amd64}
    {{ addURIAndSha "https://github.com/argo-why/kubectl-argo-why/releases/download/{{ .TagName }}/kubectl-argo-why_{{ .TagName }}_darwin_amd64.tar.gz" .TagName }}
    bin: kubectl-argo_why
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    {{ addURIAndSha "https://github.com/argo-why/kubectl-argo-why/releases/download/{{ .TagName }}/kubectl-argo-why_{{ .TagName }}_darwin_arm64.tar.gz" .TagName }}
    bin: kubectl-argo_why
  - selector:
      matchLabels: {os: windows, arch: amd64}
    {{ addURIAndSha "https://github.com/argo-why/kubectl-argo-why/releases/download/{{ .TagName }}/kubectl-argo-why_{{ .TagName }}_windows_amd64.zip" .TagName }}
    bin: kubectl-argo_why.exe
  - selector:
      matchLabels: {os: windows, arch: arm64}
    {{ addURIAndSha "https://github.com/argo-why/kubectl-argo-why/releases/download/{{ .TagName }}/kubectl-argo-why_{{ .TagName }}_windows_arm64.zip" .TagName }}
    bin: kubectl-argo_why.exe
