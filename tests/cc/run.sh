#!/bin/bash
# run.sh CASE: `mayfly run` puts Mayfly in the place of Boehm's collector. Each function is a case.
# shellcheck source=tests/cc/common.sh
source "$(dirname "$0")/common.sh"

# This stands for Boehm's library, so that a test can tell whose GC_malloc was called.
mkdir other
cat >other.c <<'END'
const char *warning = "GC Warning: Out of Memory! Returning NULL!";
void *GC_malloc(unsigned long bytes) { return 0; }
END
"$COMPILER" -shared -fPIC -Wl,-soname,libgc.so.1 other.c -o other/libgc.so.1
ln -s libgc.so.1 other/libgc.so
echo 'void *GC_malloc(unsigned long); int served(void) { return GC_malloc(16) != 0; }' >use.c
echo 'int served(void); int main(void) { return served() ? 0 : 9; }' >main.c
with_rpath=(-Lother -lgc "-Wl,--disable-new-dtags,-rpath,$PWD/other")
"$COMPILER" main.c use.c "${with_rpath[@]}" -o direct
"$COMPILER" -shared -fPIC use.c "${with_rpath[@]}" -o libuse.so

exits_with() {
    local status=0
    "${@:2}" 2>errors || status=$?
    [[ $status == "$1" ]] || fail "${*:2}: status $status, not $1: $(cat errors)"
}

is_served_quietly() {
    exits_with 0 "$MAYFLY" run "$@"
    [[ ! -s errors ]] || fail "$*: $(cat errors)"
}

replaces() {
    exits_with 9 ./direct
    is_served_quietly ./direct
    PATH=/nowhere::$PATH is_served_quietly -- direct --help
    "$COMPILER" main.c -L. -luse -Wl,-rpath,"$PWD" -o indirect
    is_served_quietly ./indirect
    printf '#!/bin/sh\n./direct && LD_LIBRARY_PATH=other env ./indirect\n' >script
    chmod +x script
    is_served_quietly ./script
    LD_PRELOAD=libm.so.6 "$MAYFLY" run printenv LD_PRELOAD 2>/dev/null |
        grep -q '/libmayfly.so.*/libgc.so.1:libm.so.6$' || fail "the preloads are out of order"
    "$COMPILER" -fsanitize=address main.c use.c "${with_rpath[@]}" -o sanitized
    is_served_quietly ./sanitized
    rm other/libgc.so*
    is_served_quietly ./direct
}

loads() {
    cat >load.c <<'END'
#include <dlfcn.h>
int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW);
    long (*call)(long) = library ? (long (*)(long))dlsym(library, argv[2]) : 0;
    return !call ? 8 : (int)call(16) ? 0 : 9;
}
END
    "$COMPILER" load.c -ldl "-Wl,--enable-new-dtags,-rpath,$PWD:$PWD/other" -o load
    for name in libgc.so.1 libgc.so "$PWD/other/libgc.so.1"; do
        exits_with 9 ./load "$name" GC_malloc
        exits_with 0 "$MAYFLY" run ./load "$name" GC_malloc
    done
    # Only the caller's own run path leads to it.
    exits_with 0 "$MAYFLY" run ./load libuse.so served
}

says_why() {
    exits_with 0 "$MAYFLY" run true
    grep -q 'true has no Boehm' errors || fail "no word of it: $(cat errors)"
    "$COMPILER" main.c use.c other.c -s -o stripped
    "$COMPILER" -shared -fPIC other.c -o libcopy.so
    "$COMPILER" main.c use.c -L. -lcopy -Wl,-rpath,"$PWD" -o with_copy
    exits_with 9 "$MAYFLY" run ./stripped
    grep -q 'stripped bundles its own' errors || fail "no word of the copy: $(cat errors)"
    exits_with 9 "$MAYFLY" run ./with_copy
    grep -q 'libcopy.so bundles its own' errors || fail "no word of the copy: $(cat errors)"
}

statuses() {
    exits_with 42 "$MAYFLY" run sh -c 'exit 42'
    # shellcheck disable=SC2016
    exits_with 143 "$MAYFLY" run sh -c 'kill $$'
    exits_with 127 "$MAYFLY" run no-such-program
    grep -q 'cannot run no-such-program' errors || fail "$(cat errors)"
    exits_with 126 "$MAYFLY" run ./main.c
    refuses Usage "$MAYFLY" run
    refuses Usage "$MAYFLY" run --json ./direct
    # shellcheck disable=SC2016
    [[ $(echo in | "$MAYFLY" run sh -c 'cat; echo "$0"' 'a $b' 2>/dev/null) == $'in\na $b' ]] ||
        fail "the input or the arguments changed"
}

installed() {
    "$CMAKE" --install "$BUILD" --prefix "$work/plain" >/dev/null
    MAYFLY=$work/plain/bin/mayfly is_served_quietly ./direct
    mv plain 'with a blank'
    MAYFLY="$work/with a blank/bin/mayfly" is_served_quietly ./direct
    mv 'with a blank' with:colon
    refuses "path with ':'" with:colon/bin/mayfly run ./direct
    find with:colon -name 'libgc.so*' -delete
    refuses 'not wholly installed' with:colon/bin/mayfly run ./direct
}

"$1"
