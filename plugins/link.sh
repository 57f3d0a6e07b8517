#!/bin/sh
# Makes the links that give the plugin its other two names, in DIR or else beside the plugin.
#   link.sh [DIR]
set -eu
plugin=$(command -v kubectl-argo_why) || {
  echo "kubectl-argo_why is not on your PATH" >&2
  exit 1
}
home=$(cd "$(dirname "$plugin")" && pwd)
for name in argocd-why kubectl_complete-argo_why; do
  ln -sf "$home/kubectl-argo_why" "${1:-$home}/$name"
  echo "linked ${1:-$home}/$name"
done
