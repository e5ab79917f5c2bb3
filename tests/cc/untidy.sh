#!/bin/bash
# untidy.sh FLAG...: an untidy program for Boehm's collector, tortured and verified, prints what it
# prints when it never frees anything. Without the pass, the verifier objects to it.
# shellcheck source=tests/cc/common.sh
source "$(dirname "$0")/common.sh"

sources=(-D_GNU_SOURCE "$here"/untidy/*.c)
script=$here/untidy/script.lisp
"$CLANG" -DLEAK "${sources[@]}" -pthread -o leaking
"$MAYFLY_CC" "$@" "${sources[@]}" -lgc -pthread -o collected
./leaking <"$script" >expected
(($(wc -l <expected) > 10)) || fail "the script printed too little"

export MAYFLY_TORTURE=1
for verify in 0 1; do
    MAYFLY_VERIFY=$verify MAYFLY_LOG=1 ./collected <"$script" >found 2>log ||
        fail "$(grep -v trigger= log)"
    cmp expected found
    (($(grep -c trigger= log) > 100)) || fail "too few cycles ran"
done

"$CLANG" "$@" -D__MAYFLY_CC__ -I"$("$MAYFLY_CC" --print-gc-prefix)/include" -c "${sources[@]}"
"$MAYFLY_CC" ./*.o -pthread -o unguarded
ulimit -c 0
{ MAYFLY_VERIFY=1 timeout 10 ./unguarded <"$script" >found || true; } 2>log
grep -q '^mayfly: verify:' log || fail "the verifier does not notice the missing barriers"
