#!/bin/bash
# driver.sh CASE: mayfly-cc stands in for cc. Each function below is a case.
# shellcheck source=tests/cc/common.sh
source "$(dirname "$0")/common.sh"

cat >link.c <<'END'
#include <gc.h>
void **linked(void *next) { void **node = GC_MALLOC(16); *node = next; return node; }
END
cat >main.c <<'END'
#include <gc/gc.h>
void **linked(void *next);
int main(void) {
    void **list = 0;
    int length = 0;
    GC_INIT();
    while (length++ < 100000) list = linked(list);
    GC_gcollect();
    for (length = 0; list; list = *list) length++;
    return length != 100000;
}
END

asks_for_plain_stores() {
    grep -aq mf_require_plain_stores_ "$1" || fail "$1 does not ask for plain stores"
}

runs_on_mayfly() {
    MAYFLY_LOG=1 "$1" 2>log || fail "$1: $(cat log)"
    grep -q '^mayfly:' log || fail "$1 does not use Mayfly"
}

outputs() {
    echo 'int answer(void) { return 42; }' >plain.c
    for flags in -O0 '-O3 -g -fvisibility=hidden' -save-temps '-std=c89 -pedantic' '-x c++'; do
        # shellcheck disable=SC2086
        "$MAYFLY_CC" -Wall -Wextra -Werror $flags -c plain.c
        asks_for_plain_stores plain.o
    done
    "$MAYFLY_CC" -Werror -E link.c >link.i
    "$MAYFLY_CC" -Werror -c -x cpp-output - -o 'from stdin.o' <link.i
    asks_for_plain_stores 'from stdin.o'
    [[ $(echo __MAYFLY_CC__ | "$MAYFLY_CC" -E -P - | xargs) == 1 ]] || fail "text was changed"
}

dependencies() {
    "$MAYFLY_CC" -Werror -M link.c >printed
    grep -q gc/gc.h printed || fail "-M"
    "$MAYFLY_CC" -Werror -MD -MP -MT target -MF rules -c link.c
    grep -q '^target: link.c' rules || fail "-MD"
    echo 'int shared;' >header.h
    "$MAYFLY_CC" -Werror header.h -o header.h.gch
    "$MAYFLY_CC" -Werror -include header.h -c link.c
    asks_for_plain_stores link.o
}

linking() {
    printf '#define N 7\n.data\n.globl seven\nseven: .long N\n' >seven.S
    printf '.section .note.GNU-stack,"",%%progbits\n' | tee -a seven.S >empty.s
    for flags in '' -lgc -Wl,--as-needed,-lgc '-flto -O2' -Wl,-Bstatic,-lgc,-Bdynamic -no-pie \
        /nowhere/libgc.so; do
        # shellcheck disable=SC2086
        "$MAYFLY_CC" -Werror main.c link.c seven.S empty.s $flags
        runs_on_mayfly ./a.out
    done
    "$MAYFLY_CC" -Werror -shared -fPIC -Wl,-z,defs link.c -o liblink.so
    "$MAYFLY_CC" -Werror -c main.c link.c
    "$MAYFLY_CC" -Werror -lc main.o -L. -llink -Wl,-rpath,"$PWD" -o shared
    runs_on_mayfly ./shared
    readelf -d shared | grep -Eo 'lib(mayfly|c)\.so' | xargs | grep -q '^libmayfly.so libc.so' ||
        fail "libmayfly does not come before libc"
    "$MAYFLY_CC" -Werror -r main.o link.o -o both.o
    "$MAYFLY_CC" -Werror both.o
    runs_on_mayfly ./a.out
}

arguments() {
    local name=$'a "b" $(c) \\d;\'.c'
    cp link.c "$name"
    "$MAYFLY_CC" -c "$name" -o odd.o
    asks_for_plain_stores odd.o
    cp link.c 'two words.c'
    echo "-O2 'two words.c' @inner" >outer
    { seq -f '-DUNUSED_%g="a b"' 2500 && echo 'main.c -o an\ output'; } >inner
    "$MAYFLY_CC" -Werror @outer
    runs_on_mayfly './an output'
    echo @loop >loop
    refuses 'loop includes itself' "$MAYFLY_CC" @loop
    "$MAYFLY_CC" -v 2>/dev/null
    [[ $("$MAYFLY_CC" --version) == "$("$COMPILER" --version)" ]] || fail "--version"
    [[ $(MAYFLY_COMPILER='' "$MAYFLY_CC" --version) == "$(cc --version)" ]] || fail "not cc"
}

diagnostics() {
    echo 'int f(void) { int unused; return 0; }' >warns.c
    echo 'int f(void) { return missing; }' >wrong.c
    for source in warns.c wrong.c; do
        local ours=0 theirs=0
        "$COMPILER" -Wall -c $source -o theirs.o 2>theirs || theirs=$?
        "$MAYFLY_CC" -Wall -c $source 2>ours || ours=$?
        [[ -s ours && $ours == "$theirs" ]] || fail "$source: status $ours, not $theirs"
        diff theirs ours
    done
    [[ ! -e wrong.o ]] || fail "an error left an object file"
    refuses 'no input files' "$MAYFLY_CC"
    refuses absent.c "$MAYFLY_CC" -c absent.c
    refuses "'-o' is missing" "$MAYFLY_CC" link.c -o
    refuses 'undefined.*linked' "$MAYFLY_CC" main.c
    refuses 'cannot link with -static' "$MAYFLY_CC" -static main.c link.c
    MAYFLY_COMPILER=absent refuses 'cannot run absent' "$MAYFLY_CC" -c link.c
    MAYFLY_COMPILER=$MAYFLY_CC refuses 'leads back' "$MAYFLY_CC" -c link.c
}

headers() {
    local prefix
    prefix=$("$MAYFLY_CC" --print-gc-prefix)
    # shellcheck disable=SC2046
    "$MAYFLY_CC" main.c link.c $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --libs bdw-gc)
    runs_on_mayfly ./a.out
    mkdir own
    echo '#error the project has its own' >own/gc.h
    refuses 'has its own' "$MAYFLY_CC" -Iown -c link.c
}

link_without_driver() {
    "$COMPILER" "$@" -L"$BUILD/runtime" -lmayfly -Wl,-rpath,"$BUILD/runtime"
}

assignments() {
    for flags in -O0 -O3 '-O2 -flto'; do
        # shellcheck disable=SC2086
        "$MAYFLY_CC" $flags "$here/assignments.c"
        ./a.out
        MAYFLY_VERIFY=1 ./a.out
        MAYFLY_TRACKING=0 MAYFLY_PLAIN_STORES=0 ./a.out
    done
}

# Any one object from mayfly-cc is enough, and without one the same program loses objects.
other_driver() {
    "$COMPILER" -I"$here/../../include" -c "$here/assignments.c"
    link_without_driver assignments.o
    refuses 'lost [0-9]* objects' ./a.out
    echo 'int unrelated;' >unrelated.c
    "$MAYFLY_CC" -c unrelated.c
    link_without_driver assignments.o unrelated.o -Wl,--gc-sections
    ./a.out
}

early_library() {
    cat >early.c <<'END'
#include <mayfly.h>
__attribute__((constructor)) static void start(void) { mf_keep_alive(mf_alloc(16)); }
END
    link_without_driver -I"$here/../../include" -shared -fPIC early.c -o libearly.so
    "$MAYFLY_CC" main.c link.c -Wl,--no-as-needed -L. -learly -Wl,-rpath,"$PWD"
    runs_on_mayfly ./a.out
}

build_tools() {
    make -s CC="$MAYFLY_CC" CFLAGS=-O2 LDLIBS=-lgc --eval 'main: link.o' main
    runs_on_mayfly ./main
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(List C)
find_library(GC gc REQUIRED)
add_executable(list main.c link.c)
target_link_libraries(list ${GC})
END
    CMAKE_PREFIX_PATH=$("$MAYFLY_CC" --print-gc-prefix) CC=$MAYFLY_CC "$CMAKE" -B build . >/dev/null
    "$CMAKE" --build build >/dev/null
    runs_on_mayfly build/list
}

installed() {
    "$CMAKE" --install "$BUILD" --prefix "$work/first" >/dev/null
    mv first 'moved, far'
    ln -s "$(find "$work/moved, far" -type f -name mayfly-cc)" cc
    ./cc -include mayfly.h main.c link.c -lgc
    runs_on_mayfly ./a.out
    ! ldd a.out | grep mayfly | grep -v 'moved, far' || fail "uses the build tree"
    ! find 'moved, far' -name 'gc.h' -o -name 'libgc.*' -o -name bdw-gc.pc | grep -v /mayfly/ ||
        fail "shadows the system's Boehm"
}

"$1"
