#!/usr/bin/env bash
# Times each mayfly command on large made-up heaps, and prints seconds and peak memory.
# Usage: benchmark.sh BUILD_DIRECTORY [OBJECTS [SHAPE...]]
set -euo pipefail
build=${1:?usage: benchmark.sh BUILD_DIRECTORY [OBJECTS [SHAPE...]]}
objects=${2:-50000000}
shapes=("${@:3}")
((${#shapes[@]})) || shapes=(list wide indexed tree random)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
heap=$work/heap

measure() {
    command time -f '%e %M' -o "$work/time" "$build/tools/mayfly/mayfly" --quiet "$@" >/dev/null
    awk '{ printf " %6.1f s %4.1f GiB", $1, $2 / 1048576 }' "$work/time"
}

printf '%-8s%9s%18s%18s%18s%18s%18s\n' shape file types retainers why garbage diff
for shape in "${shapes[@]}"; do
    "$build/tests/snapshot/generate_snapshot" "$shape" "$objects" >"$heap"
    printf '%-8s%5d MiB' "$shape" $(($(stat -c %s "$heap") >> 20))
    measure types "$heap"
    measure retainers "$heap"
    measure why "$heap" 'struct node'
    measure garbage "$heap"
    measure diff "$heap" "$heap"
    echo
done
