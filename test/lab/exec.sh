#!/usr/bin/env bash
# Runs a command, by default a shell, inside a running lab: in its network namespace, with its kubeconfig and tools.
#   exec.sh ENV_FILE [COMMAND [ARG...]]
set -euo pipefail

fail() {
  echo "exec.sh: $*" >&2
  exit 2
}

(($#)) || fail "usage: exec.sh ENV_FILE [COMMAND [ARG...]]"
[[ -f $1 ]] || fail "there is no $1; \`make lab\` writes it once the lab is ready"
ARGO_WHY_LAB_ENV=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
export ARGO_WHY_LAB_ENV ARGO_WHY_LAB_ENTERED=$ARGO_WHY_LAB_ENV
shift
(($#)) || set -- "${SHELL:-sh}"

# shellcheck source=/dev/null
source "$ARGO_WHY_LAB_ENV"
kill -0 "$ARGO_WHY_LAB_PID" 2>/dev/null || fail "the lab of $ARGO_WHY_LAB_ENV has stopped, or is another user's"

namespaces=()
for kind in user net; do
  if [[ $(readlink "/proc/$ARGO_WHY_LAB_PID/ns/$kind") != "$(readlink "/proc/$$/ns/$kind")" ]]; then
    namespaces+=("--$kind")
  fi
done
((${#namespaces[@]})) || exec "$@"
exec nsenter --target "$ARGO_WHY_LAB_PID" --preserve-credentials "${namespaces[@]}" -- "$@"
