#!/bin/bash
# boehm.sh FLAG...: every case of boehm.c passes, both as is and under the verifier and torture.
# shellcheck source=tests/cc/common.sh
source "$(dirname "$0")/common.sh"

"$MAYFLY_CC" "$@" -Wall -Wextra -Werror "$here/boehm.c" -lgc -o boehm
cases=$(./boehm)
[[ -n $cases ]] || fail "no cases"
for name in $cases; do
    ./boehm "$name" || fail "$name"
    MAYFLY_VERIFY=1 MAYFLY_TORTURE=1 ./boehm "$name" || fail "$name, tortured"
done
