#!/bin/bash
# cases.sh COMMAND...: the command lists its cases, and each passes in a process of its own.
set -eu
cases=$("$@")
[[ -n $cases ]]
for name in $cases; do
    "$@" "$name" || { echo "failed: $name" && exit 1; }
done
