#!/usr/bin/env bash
# Fetches or builds the lab's programs into one directory. What is already there is kept.
#   install.sh DIR [--extras] [--krew] [--rollouts] [ARGOCD_VERSION...]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
home=$1
tools=$home/tools/bin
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

# module_dir MODULE@VERSION prints the folder of a Go module.
module_dir() { (cd / && go mod download -json "$1" | "$tools/jq" -er .Dir); }

# source_of VERSION prints the folder of Argo CD's Go module.
source_of() { module_dir "github.com/argoproj/argo-cd/v${1%%.*}@v$1"; }

# conda-forge's argocd-cli is the whole of Argo CD, but has no manifests, and no release after 3.2 is a usable module.
fetch_argocd() {
  local version=$1 dir=$home/argocd-$1 base=3.2.11 source
  fetch "argocd-$version" "argocd-cli=$version"
  [[ -x $dir/argocd && ! $here/crds-3.4.jq -nt $dir/install.yaml ]] && return
  source=$(source_of $base)
  sed "s|argoproj/argocd:v$base|argoproj/argocd:v$version|" "$source/manifests/install.yaml" |
    KUBECONFIG=/dev/null "$tools/kubectl" patch --local --filename - --type merge --patch '{}' --output json |
    "$tools/jq" --raw-output --from-file "$here/crds-3.4.jq" >"$dir/install.tmp"
  mv "$dir/install.tmp" "$dir/install.yaml"
  ln -sf bin/argocd "$dir/argocd"
}

build_argocd() {
  local version=$1 dir=$home/argocd-$1 source
  [[ -x $dir/argocd ]] && return
  echo "building Argo CD $version, which takes about five minutes" >&2
  source=$(source_of "$version")
  rm -rf "$dir" && mkdir -p "$dir"
  cp -R "$source" "$dir/src" && chmod -R u+w "$dir/src"
  # The one change to its source: no flag moves the controller's metrics listener to loopback.
  local controller=$dir/src/controller/appcontroller.go
  grep -q '"0.0.0.0:%d"' "$controller"
  sed -i.orig 's/"0.0.0.0:%d"/"127.0.0.1:%d"/' "$controller"
  cp "$dir/src/manifests/install.yaml" "$dir/install.yaml"
  (cd "$dir/src" && CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o ../argocd ./cmd)
  rm -rf "$dir/src"
}

build_krew() {
  [[ -x $home/extras/bin/validate-krew-manifest ]] && return
  echo "building Krew" >&2
  (cd / && CGO_ENABLED=0 GOBIN=$home/extras/bin go install sigs.k8s.io/krew/cmd/{krew,validate-krew-manifest}@v0.4.3)
}

# kwok stands in for a kubelet, and makes pods ready.
build_kwok() {
  local dir=$home/kwok module=sigs.k8s.io/kwok@v0.7.0 source
  [[ -x $dir/kwok ]] && return
  echo "building kwok" >&2
  source=$(module_dir $module)
  mkdir -p "$dir"
  for stage in "$source"/kustomize/stage/{pod/fast/pod-delete,node/fast/node-*,node/heartbeat/node-*}.yaml; do
    echo ---
    cat "$stage"
  done >"$dir/stages.yaml"
  (cd "$source" && CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o "$dir/kwok" ./cmd/kwok)
}

build_rollouts() {
  local dir=$home/rollouts source
  [[ -x $dir/rollouts-controller ]] && return
  echo "building Argo Rollouts, which takes about five minutes" >&2
  source=$(module_dir github.com/argoproj/argo-rollouts@v1.9.0)
  rm -rf "$dir" && mkdir -p "$dir"
  cp -R "$source" "$dir/src" && chmod -R u+w "$dir/src"
  # The one change to its source: no flag moves its health and metrics listeners to loopback.
  local controller=$dir/src/controller/controller.go
  grep -q '"0.0.0.0:%d"' "$controller"
  sed -i.orig 's/"0.0.0.0:%d"/"127.0.0.1:%d"/' "$controller"
  for crd in "$dir"/src/manifests/crds/*-crd.yaml; do
    echo ---
    cat "$crd"
  done >"$dir/crds.yaml"
  (cd "$dir/src" && CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o .. ./cmd/rollouts-controller)
  rm -rf "$dir/src"
}

for wanted in "$@"; do
  case $wanted in
    # What the release and the plugins are tested with. A lab needs none of it.
    --extras) fetch extras goreleaser=2.11 k9s=0.50 tmux actionlint pre-commit ;;
    --krew) build_krew ;;
    --rollouts)
      build_kwok
      build_rollouts
      ;;
    3.4.*) fetch_argocd "$wanted" ;;
    *) build_argocd "$wanted" ;;
  esac
done
