#!/usr/bin/env bash
# Runs every fuzz target under pkg/, since go test takes only one at a time.
#   fuzz.sh DURATION
set -euo pipefail
cd "$(dirname "$0")/.."

targets=$(grep -rEo --include '*_test.go' '^func Fuzz\w*' pkg) || {
  echo "there is no fuzz target under pkg/" >&2
  exit 1
}
status=0
while IFS=: read -r file declaration; do
  echo "== ${declaration#func } in $file"
  go test "./$(dirname "$file")" -run '^$' -fuzz "^${declaration#func }\$" -fuzztime "$1" </dev/null || status=1
done <<<"$targets"
exit "$status"
