#!/bin/bash
# untidy.sh FLAG...: an untidy program for Boehm's collector, tortured and verified, prints what it
# prints when it never frees anything.
# shellcheck source=tests/cc/common.sh
source "$(dirname "$0")/common.sh"

sources=(-D_GNU_SOURCE "$here"/untidy/*.c)
script=$here/untidy/script.lisp
"$COMPILER" -DLEAK "${sources[@]}" -pthread -o leaking
"$MAYFLY_CC" "$@" "${sources[@]}" -lgc -pthread -o collected
./leaking <"$script" >expected
(($(wc -l <expected) > 10)) || fail "the script printed too little"

export MAYFLY_TORTURE=1
for setting in MAYFLY_VERIFY=0 MAYFLY_VERIFY=1 MAYFLY_TRACKING=0; do
    env $setting MAYFLY_LOG=1 ./collected <"$script" >found 2>log ||
        fail "$setting: $(grep -v trigger= log)"
    cmp expected found
    (($(grep -c trigger= log) > 100)) || fail "too few cycles ran"
done
