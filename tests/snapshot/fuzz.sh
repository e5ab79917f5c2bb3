#!/usr/bin/env bash
# Fuzzes the snapshot reader and every command with libFuzzer. Usage: fuzz.sh [SECONDS]
# An input that fails is saved in the current directory.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$here/../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mapfile -t sources < <(find "$root/tools/mayfly" -name '*.c' ! -name main.c ! -name "run*.c")
read -ra libraries < <(pkg-config --cflags --libs jansson libdw libelf)
clang -g -O1 -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -I "$root/tools/mayfly" -I "$root/runtime/inspect" -o "$work/fuzz" \
    "$here/fuzz.c" "$here/exercise.c" "${sources[@]}" "${libraries[@]}"
mkdir "$work/corpus"
cp "$here"/*.snapshot "$work/corpus"
"$work/fuzz" -max_total_time="${1:-60}" -timeout=5 -max_len=2048 "$work/corpus"
