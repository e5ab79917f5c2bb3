#!/bin/bash
# idioms.sh FEATURE FLAG...: with these flags, each idiom is safe when mayfly-cc compiles it and
# unsafe when clang does. Skipped on a processor that lacks FEATURE, unless that is "any".
# shellcheck source=tests/cc/common.sh
source "$(dirname "$0")/common.sh"

[[ $1 == any ]] || grep -qw "$1" /proc/cpuinfo || exit 77
shift
flags=("$@" -D_GNU_SOURCE -Wno-atomic-alignment -Wno-deprecated-non-prototype
    -Wno-unknown-warning-option -r -nostdlib "$here"/idioms*.c)

"$CLANG" -I"$here/../../include" -c "$here/check_idioms.c"
"$MAYFLY_CC" "${flags[@]}" -o guarded.o
"$CLANG" "${flags[@]}" -o unguarded.o
for kind in guarded unguarded; do
    "$MAYFLY_CC" check_idioms.o $kind.o -latomic -o $kind
    MAYFLY_VERIFY=0 MAYFLY_TORTURE=0 ./$kind $kind
done
