#!/bin/bash
# exports.sh BOEHM MAYFLY: the second library exports all that the first does, but for its tables.
set -eu -o pipefail
exports() { nm -D --defined-only "$1" | grep -o 'GC_\w*' | sort; }
exports "$1" | grep -x GC_malloc
! comm -23 <(exports "$1") <(exports "$2") | grep -v -x -e GC_arrays -e 'GC_\w*objfreelist_ptr'
