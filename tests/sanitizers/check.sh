#!/usr/bin/env bash
# Under a sanitizer, correct programs run clean against the ordinary library, and faults still show.
# Usage: check.sh COMPILER SANITIZER LIBRARY_DIRECTORY
set -euo pipefail
compiler=$1 sanitizer=$2 libraries=$3
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/support/checks.sh
source "$here/../support/checks.sh"
export LD_LIBRARY_PATH=$libraries
export ASAN_OPTIONS=detect_stack_use_after_return=1 TSAN_OPTIONS=atexit_sleep_ms=0
cd "$work"

build() {
    "$compiler" -g -O1 -Wall -Wextra -Werror -D_GNU_SOURCE "-fsanitize=$sanitizer" \
        "-I$here/../../include" "-I$here/.." "$@"
}

runs_clean() {
    local output
    output=$("$@" 2>&1) || fail "$*: $output"
    [[ -z $output ]] || fail "$*: $output"
}

build -shared -fPIC "$here/module.c" -o module.so
build -c "$here/correct.c"
build correct.o -o correct "-L$libraries" -lmayfly
build correct.o -o correct_static "$libraries/libmayfly.a" -lurcu-cds
build "$here/faulty.c" -o faulty "-L$libraries" -lmayfly

runs_clean ./correct
runs_clean ./correct_static
MAYFLY_VERIFY=1 MAYFLY_TRACE=trace.json MAYFLY_SNAPSHOT=heap.snapshot says 0 '' ./correct

if [[ $sanitizer == address ]]; then
    says 0 '' ./correct fiber
    for fault in read_swept read_swept_neighbour write_swept_large copy_from_swept; do
        says 1 'AddressSanitizer: use-after-poison' ./faulty $fault
    done
    says 1 'Direct leak of 12300 byte(s) in 100 object(s)' ./faulty leak
else
    for fault in race race_in_reused_cell race_in_copy; do
        says 66 'ThreadSanitizer: data race' ./faulty $fault
    done
fi
