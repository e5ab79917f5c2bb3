#!/usr/bin/env bash
# Each whole program in the README and the manual builds without a warning, and runs. The API page
# names every public call and setting. Usage: examples.sh COMPILER LIBRARY_DIRECTORY
set -euo pipefail
root=$(dirname "$(realpath "$0")")/../..
# shellcheck source=tests/support/checks.sh
source "$root/tests/support/checks.sh"
cd "$work"

awk '/^```c$/ { name = FILENAME "-" FNR ".c"; sub(/.*\//, "", name); text = ""; next }
     /^```/ { if (name && text ~ /int main\(/) printf "%s", text >name; name = "" }
     { text = text $0 "\n" }' "$root/README.md" "$root"/docs/*.md

compgen -G 'README.md-*.c' >/dev/null || fail "no program was found in the README"
for example in *.c; do
    echo "$example"
    "$1" -O2 -Wall -Wextra -Werror -pthread "-I$root/include" "$example" "-L$2" -lmayfly
    LD_LIBRARY_PATH=$2 ./a.out || fail "$example ended with status $?"
done

names=$(grep -hoE '\<(mf_[a-z_]*[a-z]|MF_[A-Z_]*TYPE(_OF)?)\(|"MAYFLY_[A-Z_]+"' \
    "$root/include/mayfly.h" "$root/runtime/mutator/settings.c" | tr -d '("')
for name in $names; do
    grep -qw "$name" "$root/docs/api.md" || fail "docs/api.md does not mention $name"
done
