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

has_barrier() {
    grep -aq mf_shade_word_ "$1" || fail "$1 has no barrier"
}

runs_on_mayfly() {
    MAYFLY_LOG=1 "$1" 2>log || fail "$1: $(cat log)"
    grep -q '^mayfly:' log || fail "$1 does not use Mayfly"
}

outputs() {
    for flags in -O0 -Og -Oz '-O3 -ffast-math' '-O2 -g' '-O2 -flto' -flto=thin '-g -gsplit-dwarf' -save-temps \
        '-pipe -fno-integrated-as' '-std=c89 -pedantic' -fshort-wchar --coverage -fintegrated-cc1 -canonical-prefixes; do
        # shellcheck disable=SC2086
        "$MAYFLY_CC" -Wall -Werror $flags -c link.c
        has_barrier link.o
        nm link.o | grep -q 'T linked' || fail "$flags gave no machine code"
    done
    "$MAYFLY_CC" -Werror -S link.c
    has_barrier link.s
    "$MAYFLY_CC" -Werror -S -emit-llvm link.c
    has_barrier link.ll
    "$MAYFLY_CC" -Werror -E link.c >link.i
    "$MAYFLY_CC" -Werror -c -x cpp-output - -o 'from stdin.o' <link.i
    has_barrier 'from stdin.o'
    "$MAYFLY_CC" -Werror -g -O2 -c link.c
    readelf --debug-dump=decodedline link.o | grep -q 'link.c  *2 ' || fail "no line table"
}

dependencies() {
    "$MAYFLY_CC" -Werror -M link.c | grep -q gc/gc.h || fail "-M"
    "$MAYFLY_CC" -Werror -MD -MP -MT target -MF rules -c link.c
    grep -q '^target: link.c' rules || fail "-MD"
    echo 'int shared;' >header.h
    "$MAYFLY_CC" -Werror header.h -o header.h.gch
    "$MAYFLY_CC" -Werror -include header.h -c link.c
    has_barrier link.o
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
    has_barrier odd.o
    cp link.c 'two words.c'
    echo "-fanalyzer 'two words.c' @inner" >outer
    { seq -f '-DUNUSED_%g="a b"' 12000 && echo 'main.c -o an\ output'; } >inner
    "$MAYFLY_CC" -Werror @outer
    runs_on_mayfly './an output'
    echo @loop >loop
    refuses 'loop includes itself' "$MAYFLY_CC" @loop
    "$MAYFLY_CC" -Werror -fanalyzer -Wanalyzer-double-free -Wlogical-op -fno-tree-vrp -fipa-pta \
        -fvar-tracking-assignments -c link.c
    "$MAYFLY_CC" -v 2>/dev/null
    "$MAYFLY_CC" --version | grep -q clang || fail "--version"
}

# The hook is preloaded into clang alone, and beside the user's own libraries.
hook() {
    # shellcheck disable=SC2016
    printf '#!/bin/sh\necho "[${LD_PRELOAD-unset}]" >seen\nexec ld "$@"\n' >spy
    chmod +x spy
    env -u LD_PRELOAD "$MAYFLY_CC" --ld-path="$PWD/spy" main.c link.c
    [[ $(<seen) == '[unset]' ]] || fail "the linker got LD_PRELOAD=$(<seen)"
    LD_PRELOAD=libm.so.6:libdl.so.2 "$MAYFLY_CC" --ld-path="$PWD/spy" main.c link.c
    [[ $(<seen) == '[libm.so.6:libdl.so.2]' ]] || fail "the linker got LD_PRELOAD=$(<seen)"
    runs_on_mayfly ./a.out
    "$MAYFLY_CC" -c link.c -o closed.o <&-
    has_barrier closed.o
    "$MAYFLY_CC" -### -c link.c -o by_hand.o 2>&1 | grep -e -cc1 | sh
    has_barrier by_hand.o
    echo '#pragma clang __debug crash' >crash.c
    refuses 'failed due to signal' "$MAYFLY_CC" -fno-crash-diagnostics -c crash.c
}

structs() {
    "$MAYFLY_CC" -O2 -Xclang -new-struct-path-tbaa -c "$here/structs.c"
    for i in {1..300}; do
        echo "{ struct s$i { long a, b; } *s = kept[$i] = GC_MALLOC(16); if (!s) return 1; s->b = 1; }"
    done >kinds.h
    printf '#include <gc.h>\nvoid *kept[301];\nint main(void) {\n#include "kinds.h"\n}\n' >many.c
    "$MAYFLY_CC" -O2 many.c
    MAYFLY_HEAP_LIMIT=2m ./a.out || fail "many structs exhaust a small heap"
    "$MAYFLY_CC" -O2 "$here/structs.c"
    ./a.out
    MAYFLY_VERIFY=1 MAYFLY_TORTURE=1 ./a.out
    MAYFLY_SNAPSHOT=heap ./a.out
    "$BUILD/tools/mayfly/mayfly" types heap >names
    for name in 'struct pair' 'struct counter' 'unnamed struct'; do
        grep -q "$name" names || fail "no $name in $(cat names)"
    done
}

diagnostics() {
    echo 'int f(void) { int unused; return 0; }' >warns.c
    echo 'int f(void) { return missing; }' >wrong.c
    for source in warns.c wrong.c; do
        local ours=0 theirs=0
        "$CLANG" -Wall -c $source -o theirs.o 2>theirs || theirs=$?
        "$MAYFLY_CC" -Wall -c $source 2>ours || ours=$?
        [[ -s ours && $ours == "$theirs" ]] || fail "$source: status $ours, not $theirs"
        diff theirs ours
    done
    [[ ! -e wrong.o ]] || fail "an error left an object file"
    echo 'void f(void) { __asm__("no_such_instruction"); }' >assembly.c
    refuses no_such_instruction "$MAYFLY_CC" -c assembly.c
    refuses 'no input files' "$MAYFLY_CC"
    refuses absent.c "$MAYFLY_CC" -c absent.c
    refuses "'-o' is missing" "$MAYFLY_CC" link.c -o
    refuses 'unknown argument' "$MAYFLY_CC" -fno-such-option -c link.c
    refuses 'undefined.*linked' "$MAYFLY_CC" main.c
    refuses 'without barriers' "$MAYFLY_CC" main.c link.c -lcord
    refuses 'cannot link with -static' "$MAYFLY_CC" -static main.c link.c
    refuses 'cannot compile for' "$MAYFLY_CC" --target=i386-linux-gnu -c warns.c
}

headers() {
    local prefix
    prefix=$("$MAYFLY_CC" --print-gc-prefix)
    # shellcheck disable=SC2046
    refuses 'compile with mayfly-cc' "$CLANG" -c link.c \
        $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags bdw-gc)
    # shellcheck disable=SC2046
    "$MAYFLY_CC" main.c link.c $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --libs bdw-gc)
    runs_on_mayfly ./a.out
    echo 'void GC_set_find_leak(int); int main(void) { GC_set_find_leak(1); }' >absent.c
    refuses 'undefined.*GC_set_find_leak' "$MAYFLY_CC" absent.c -lgc
    mkdir own
    echo '#error the project has its own' >own/gc.h
    refuses 'has its own' "$MAYFLY_CC" -Iown -c link.c
}

plain_code() {
    for level in -O1 -O2 -O3; do
        "$MAYFLY_CC" $level -c "$here/plain_code.c"
        ! nm plain_code.o | grep mf_ || fail "needless barriers at $level"
    done
}

assignments() {
    for level in -O0 -O2; do
        "$MAYFLY_CC" $level "$here/assignments.c"
        MAYFLY_VERIFY=1 ./a.out
        MAYFLY_VERIFY=1 refuses 'struct node' ./a.out assembly
    done
}

own_functions() {
    cat >sort.c <<'END'
void qsort(int *values, int count) { *values = count; }
END
    cat >use.c <<'END'
void qsort(int *values, int count);
int main(void) { int value = 1; qsort(&value, 0); return value; }
END
    "$MAYFLY_CC" -w -fno-builtin sort.c use.c
    ./a.out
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
    CC=$MAYFLY_CC "$CMAKE" -B build . >/dev/null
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
    ! find 'moved, far' -name 'gc.h' -o -name 'libgc.*' -o -name bdw-gc.pc | grep -v /mayfly-cc/ ||
        fail "shadows the system's Boehm"
}

"$1"
