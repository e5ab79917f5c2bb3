#!/bin/bash
# run.sh MAYFLY_CC CLANG: what mayfly-cc costs beside the clang behind it, in loops that store no
# pointers and in compile time. Prints a Markdown table of the fastest of interleaved runs.
set -euo pipefail

mayfly_cc=$(realpath "$1")
clang=$2
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# clang gets the same gc.h and the same library, so the barriers are the only difference.
with_clang() {
    "$clang" -D__MAYFLY_CC__ -isystem "$prefix/include" "$@"
}
with_mayfly_cc() {
    "$mayfly_cc" "$@"
}
prefix=$("$mayfly_cc" --print-gc-prefix)

# row LABEL COMMAND...: COMMAND, given the compiler's name, prints microseconds and a checksum.
row() {
    local label=$1 compiler time
    shift
    local -A fastest=() checksum=()
    for _ in 1 2 3; do
        for compiler in clang mayfly_cc; do
            "$@" $compiler >result
            read -r time "checksum[$compiler]" <result
            ((${fastest[$compiler]:-time} < time)) || fastest[$compiler]=$time
        done
    done
    if [[ ${checksum[clang]} != "${checksum[mayfly_cc]}" ]]; then
        echo "$label: the results differ" >&2
        exit 1
    fi
    awk -v label="$label" -v a="${fastest[clang]}" -v b="${fastest[mayfly_cc]}" \
        'BEGIN { printf "| %s | %.2f | %.2f | %.2fx |\n", label, a / 1000, b / 1000, b / a }'
}

run_kernel() {
    "./kernels-$2" "$1"
}

# Each compiles the given files one at a time, as make does.
compile() {
    local flags=$1 compiler=${*: -1} start=${EPOCHREALTIME/[.,]/} source
    for source in "${@:2:$#-2}"; do
        # shellcheck disable=SC2086
        "with_$compiler" $flags -D_GNU_SOURCE -c "$source" -o out.o
    done
    echo $((${EPOCHREALTIME/[.,]/} - start)) 0
}

for compiler in clang mayfly_cc; do
    "with_$compiler" -O2 -falign-loops=64 -c "$here/kernels.c"
    "$mayfly_cc" kernels.o -o kernels-$compiler
done
echo '| | clang, ms | mayfly-cc, ms | ratio |'
echo '|---|--:|--:|--:|'
for kernel in $(./kernels-clang); do
    row "$kernel" run_kernel "$kernel"
done
echo 'int main(void) { return 0; }' >empty.c
for flags in '-O2 -g' -O0; do
    row "compiling the untidy program, $flags" compile "$flags" "$here"/../../tests/cc/untidy/*.c
done
row "compiling an empty file" compile -O2 empty.c
