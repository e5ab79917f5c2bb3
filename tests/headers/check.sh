#!/usr/bin/env bash
# The headers draw no warning, and their macros accept and reject what an assignment does.
# Usage: check.sh COMPILER LIBRARY_DIRECTORY
set -euo pipefail
here=$(dirname "$(realpath "$0")")
include=$here/../../include
# shellcheck source=tests/support/checks.sh
source "$here/../support/checks.sh"

compile=("$1" "-I$include" -Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion
    -Wcast-qual -Wundef)
if [[ $1 == *++ ]]; then
    compile+=(-x c++ -std=c++17 -Wold-style-cast)
else
    compile+=(-x c -std=c11 -Wstrict-prototypes)
fi

for header in "$include"/*.h "$include"/mayfly/*.h; do
    "${compile[@]}" -fsyntax-only - <<<"#include <${header#"$include"/}>"
done

for optimisation in -O0 -O2; do
    "${compile[@]}" $optimisation "$here/accepted.c" -o "$work/accepted" "-L$2" -lmayfly
    LD_LIBRARY_PATH=$2 "$work/accepted"
done

compiles() {
    "${compile[@]}" -Wno-cast-qual -fsyntax-only - 2>"$work/errors" <<END
#include <mayfly.h>
struct pair { struct pair *next; int *number; };
struct fixed { int *const number; };
MF_TYPE(pair_type, struct pair, next, number);
extern struct pair pair, *pointer, *const constant_slot;
extern const struct pair constant_pair;
extern struct fixed fixed;
extern int small, *number;
extern double real;
extern uintptr_t word;
void use(void);
void use(void) { $1; }
END
}

compiles 'mf_store(&pointer, &pair)' || fail "a good store: $(cat "$work/errors")"
while read -r statement; do
    ! compiles "$statement" || fail "$1 accepts $statement"
done <<'END'
mf_store(&pointer, number)
mf_store(&pointer, &constant_pair)
mf_store(&pointer, word)
mf_store(&word, pointer)
mf_store(&constant_slot, pointer)
mf_store(pointer, pointer)
mf_store(&small, 1)
mf_store(&real, 1.0)
mf_store(&number, mf_new(&pair_type))
number = mf_new_array(&pair_type, 2)
number = mf_load(&pointer)
number = mf_exchange(&pointer, pointer)
mf_exchange(&pointer, number)
mf_cas(&pointer, &number, pointer)
mf_cas(&pointer, &pointer, number)
mf_cas(&pointer, &constant_slot, pointer)
mf_assign(&pair, pointer)
mf_assign(&pair, 0)
mf_assign(&pair, fixed)
mf_assign(&constant_pair, pair)
mf_assign(&fixed, fixed)
mf_new(&pair)
END

[[ $1 == *++ ]] || exit 0
"${compile[@]}" -O2 "$here/classes.cc" -o "$work/classes" "-L$2" -lmayfly
LD_LIBRARY_PATH=$2 "$work/classes"
says 1 'runs no destructors' "${compile[@]}" -fsyntax-only -DWITH_DESTRUCTOR "$here/classes.cc"
says 1 'no matching' "${compile[@]}" -fsyntax-only -DWITHOUT_ARGUMENTS "$here/classes.cc"
