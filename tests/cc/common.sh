# shellcheck shell=bash
# Sourced by each test. CMake sets MAYFLY_CC and MAYFLY to the commands, and COMPILER to its own.
set -euo pipefail
export MAYFLY_COMPILER=$COMPILER

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export here
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Runs a command that must fail, with a message on stderr that matches the first argument.
refuses() {
    local pattern=$1
    shift
    if "$@" 2>errors; then
        fail "accepted: $*"
    fi
    grep -q -- "$pattern" errors || fail "no '$pattern' from $*: $(cat errors)"
}
