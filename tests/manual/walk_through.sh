#!/usr/bin/env bash
# Runs the commands of docs/finding-faults.md. Each line that the page shows must come out, but for
# its addresses and amounts, and the page must name the planted lines.
# Usage: walk_through.sh COMPILER LIBRARY_DIRECTORY COMMAND_DIRECTORY
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
page=$root/docs/finding-faults.md
# shellcheck source=tests/support/checks.sh
source "$root/tests/support/checks.sh"
cd "$work"
cp "$root/docs/examples/leaky_cache.c" .
ln -s "$(command -v "$1")" cc
printf 'Name: mayfly\nDescription:\nVersion: 0\nCflags: -I%s\nLibs: -L%s -Wl,-rpath,%s -lmayfly\n' \
    "$root/include" "$2" "$2" >mayfly.pc

awk '/^```console$/ { inside = 1; next }
     /^```/ { inside = 0 }
     inside && /^\$ / { print substr($0, 3) >"commands"; next }
     inside && !/^ *(\.\.\.)?$/ { print >"shown" }' "$page"
# Left to itself the sampler slows down with the machine, and may then miss the smaller site.
sed -i 's/^MAYFLY_INSPECT=1 /&MAYFLY_PROFILE_PERIOD=64k /' commands
ulimit -c 0
PATH=$work:$3:$PATH PKG_CONFIG_PATH=$work bash commands >printed 2>&1 || fail "$(cat printed)"

without_amounts() {
    sed -E 's/0x[0-9a-f]+//g; s/(^|[ (])[+-]?[0-9][0-9,.]*( ?[KM]i?B| B|%)?/\1/g
            s/[^ (]*\/(leaky_cache\.c)/\1/; s/ \(inline\)//; s/ +/ /g; s/^ //' "$1"
}
without_amounts printed >printed.plain
while read -r line; do
    grep -qF -- "${line% ...}" printed.plain || fail "the page shows '$line'; it was: $(cat printed)"
done < <(without_amounts shown)

for planted in 'mf_new(&entry_type)' 'entry->value = render'; do
    number=$(grep -nF "$planted" leaky_cache.c | cut -d: -f1)
    grep -qF "(leaky_cache.c:$number)" shown || fail "the page does not find '$planted'"
done
