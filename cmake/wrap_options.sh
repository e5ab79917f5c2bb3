#!/bin/sh
# wrap_options.sh NM ARCHIVE OUTPUT COMPILER...: writes the linker's options that lead a static
# program's calls to the archive's interposers, and that link the originals. Asking for an original
# that the C library lacks would be an error, so a trial link finds which it has.
set -eu
nm=$1 archive=$2 output=$3
shift 3
"$nm" "$archive" | sed -n 's/.* __wrap_/--undefined=/p' >"$output.all"
# Where there is no static C library, nothing will read the options.
echo 'int main(void) { return 0; }' |
    "$@" -static -x c - "-Wl,@$output.all" -pthread -o "$output.trial" || true
{
    sed 's/--undefined=/--wrap=/' "$output.all"
    "$nm" --defined-only "$output.trial" | sed 's/.* /--undefined=/' | grep -Fxf "$output.all" || true
} >"$output"
rm -f "$output.all" "$output.trial"
