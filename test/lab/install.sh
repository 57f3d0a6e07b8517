#!/usr/bin/env bash
# Fetches or builds the lab's programs into one directory. What is already there is kept.
#   install.sh DIR [ARGOCD_VERSION...]
set -euo pipefail
home=$1
shift
mkdir -p "$home"

packages=(kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd redis-server kustomize 'kubernetes-helm<4'
  golangci-lint=2.12 shellcheck jq)
if [[ $(cat "$home/tools/packages" 2>/dev/null) != "${packages[*]}" ]]; then
  command -v micromamba >/dev/null || {
    echo "the lab's servers come from conda-forge: install micromamba first" >&2
    exit 1
  }
  echo "fetching ${packages[*]}" >&2
  rm -rf "$home/tools"
  micromamba create --quiet --yes --prefix "$home/tools" --override-channels --channel conda-forge "${packages[@]}"
  echo "${packages[*]}" >"$home/tools/packages"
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
