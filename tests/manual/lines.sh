#!/usr/bin/env bash
# Builds programs as a reader would, and checks the functions and lines that the tools find in them.
# Usage: lines.sh COMPILER LIBRARY_DIRECTORY MAYFLY
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
compiler=$1 mayfly=$3
flags=(-I"$root/include" -L"$2" "-Wl,-rpath,$2,--build-id" -lmayfly)
# shellcheck source=tests/support/checks.sh
source "$root/tests/support/checks.sh"
cd "$work"
ulimit -c 0

# sites PROGRAM FRAMES
sites() {
    MAYFLY_SNAPSHOT=heap MAYFLY_PROFILE=profile MAYFLY_PROFILE_PERIOD=1 "./$1" >/dev/null
    "$mayfly" types heap --json --quiet --top 0 --frames "$2"
}

# A saved report is read against the build that made it, and no other.
cp "$root/docs/examples/leaky_cache.c" .
"$compiler" -O2 -g leaky_cache.c "${flags[@]}" -o cache
(MAYFLY_VERIFY=1 ./cache <<<'put 20000 update 10000 put 50000' || true) >report 2>&1
mkdir old
cp cache old
sed -i '1s/^/\n/' leaky_cache.c
"$compiler" -O2 -g leaky_cache.c "${flags[@]}" -o cache
says 0 'is not the build that ran' "$mayfly" lines report
[[ $("$mayfly" lines report 2>&1) != *leaky_cache.c* ]] || fail "lines came from another build"
says 0 'in put (leaky_cache.c:35) < main' "$mayfly" lines report --symbols old

# Each of many functions, in two units, is found on its own line.
for unit in a b; do
    {
        echo '#include <mayfly.h>'
        seq 2 201 | sed "s/.*/void $unit&(void) { mf_pin(mf_strdup(\"\")); }/"
    } >$unit.c
done
echo "int main(void) { $(printf 'void %s(void); %s(); ' {a,b}{2..201}{,}) }" >main.c
"$compiler" -g a.c b.c main.c "${flags[@]}" -o many
expect '[.sites[].site | select(test("^([ab])([0-9]+) \\(\\1\\.c:\\2\\)$"))] | length' 400 sites many 1

# Debug information is in files of its own, which then go missing.
"$compiler" -O2 -g -gsplit-dwarf -c leaky_cache.c -I"$root/include"
"$compiler" leaky_cache.o "${flags[@]}" -o split
entry_site='.sites[] | select(.type == "struct entry").site'
expect "$entry_site" '"put (leaky_cache.c:36)"' sites split 1 <<<'put 100'
rm ./*.dwo
expect "$entry_site"' | test("^(main|put) ")' true "$mayfly" types heap --json

cat >store.cc <<'END'
#include <mayfly.h>
namespace kv {
struct Keys { static void *all; static void grow(int n) { mf_store(&all, mf_alloc(n)); } };
struct Values { static void *all; static void grow(int n) { mf_store(&all, mf_alloc(n)); } };
void *Keys::all, *Values::all;
}
int main() { kv::Keys::grow(32); kv::Values::grow(64); }
END
cxx=$(command -v c++) && [[ $(ldd "$2/libmayfly.so" 2>&1) == *libc.so.6* ]] || exit 0
for options in -O0 '-O0 -g' '-O2 -g'; do
    # shellcheck disable=SC2086 # they are several words
    "$cxx" -std=c++17 $options store.cc "${flags[@]}" -o store
    expect '[.sites[].site | split(" ")[0]]' '["kv::Values::grow","kv::Keys::grow"]' sites store 1
    says 0 'global kv::Keys::all' "$mayfly" retainers heap
    "$mayfly" lines profile >named
    says 0 kv::Keys::grow go tool pprof -top named
done
