#!/usr/bin/env bash
# Fetches or builds the lab's programs into one directory. What is already there is kept.
#   install.sh DIR [--extras] [ARGOCD_VERSION...]
set -euo pipefail
home=$1
shift
mkdir -p "$home"

# fetch NAME PACKAGE... makes the folder NAME hold exactly these packages.
fetch() {
  local dir=$home/$1
  shift
  [[ $(cat "$dir/packages" 2>/dev/null) == "$*" ]] && return
  command -v micromamba >/dev/null || {
    echo "the lab's programs come from conda-forge: install micromamba first" >&2
    exit 1
  }
  echo "fetching $*" >&2
  rm -rf "$dir"
  micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge "$@"
  echo "$*" >"$dir/packages"
}

fetch tools kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd redis-server kustomize 'kubernetes-helm<4' \
  golangci-lint=2.12 shellcheck jq

# What the release and the plugins are tested with. A lab needs none of it.
if [[ ${1:-} == --extras ]]; then
  shift
  fetch extras goreleaser=2.11 k9s=0.50 tmux actionlint pre-commit
  if [[ ! -x $home/extras/bin/validate-krew-manifest ]]; then
    echo "building Krew" >&2
    (cd / && CGO_ENABLED=0 GOBIN=$home/extras/bin go install sigs.k8s.io/krew/cmd/{krew,validate-krew-manifest}@v0.4.3)
  fi
fi

for version in "$@"; do
  dir=$home/argocd-$version
  [[ -x $dir/argocd ]] && continue
  echo "building Argo CD $version, which takes about five minutes" >&2
  module=github.com/argoproj/argo-cd/v${version%%.*}@v$version
  source=$(cd / && go mod download -json "$module" | "$home/tools/bin/jq" -r .Dir)
  rm -rf "$dir" && mkdir -p "$dir"
  cp -R "$source" "$dir/src" && chmod -R u+w "$dir/src"
  # The one change to its source: no flag moves the controller's metrics listener to loopback.
  controller=$dir/src/controller/appcontroller.go
  grep -q '"0.0.0.0:%d"' "$controller"
  sed -i.orig 's/"0.0.0.0:%d"/"127.0.0.1:%d"/' "$controller"
  cp "$dir/src/manifests/install.yaml" "$dir/install.yaml"
  (cd "$dir/src" && CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o ../argocd ./cmd)
  rm -rf "$dir/src"
done
