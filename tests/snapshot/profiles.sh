#!/usr/bin/env bash
# Checks profiles with Go's pprof, and the sites in snapshots.
# Usage: profiles.sh MAYFLY SUBJECT [BOEHM_SUBJECT]
set -euo pipefail
mayfly=$1 subject=$2
source=$(dirname "$(realpath "$0")")/profiled.c
# shellcheck source=tests/support/checks.sh
source "$(dirname "$0")/../support/checks.sh"
cd "$work"

json() { "$mayfly" --json --quiet "$@"; }

# amounts PROFILE TYPE: what each function allocates itself, as a JSON object.
amounts() {
    "$mayfly" lines "$1" >named
    go tool pprof -top -nodefraction=0 -unit=B -sample_index="$2" named |
        awk '$6 ~ /^make_/ { printf "{\"%s\": %d}\n", $6, $1 }' | jq --slurp --sort-keys add
}
line_after() { awk "/$1\\(void\\)/ { print NR + $2 }" "$source"; }

# Estimates are within a tenth, which is over ten times their standard error.
near='def near(n): . > 0.9 * n and . < 1.1 * n;'
for plain in 0 1; do
    export MAYFLY_PLAIN_STORES=$plain
    MAYFLY_PROFILE=exact MAYFLY_PROFILE_PERIOD=1 "$subject" 5000
    expect . '{"make_for_a_while":5000,"make_garbage":10000,"make_kept":5000,"make_large":1,"make_text":5000}' \
        amounts exact alloc_objects
    expect '[.make_kept, .make_for_a_while, .make_garbage < 6400]' '[320000,320000,true]' \
        amounts exact survived_space
    expect 'with_entries(select(.value > 0))' '{"make_kept":320000,"make_large":1048576}' \
        amounts exact inuse_space

    MAYFLY_PROFILE=sampled MAYFLY_SNAPSHOT=heap MAYFLY_PROFILE_PERIOD='1 KiB' "$subject" 200000
    expect "$near [(.make_kept, .make_for_a_while, .make_garbage / 2, .make_text * 2)
                   | near(12800000)] | all" true amounts sampled alloc_space
    site="make_kept (profiled.c:$(line_after make_kept 2))"
    expect "$near .sites[0] | [.type, .site, (.estimated_bytes | near(12800000))]" \
        "[\"struct item\",\"$site\",true]" json types heap --frames 1
done
unset MAYFLY_PLAIN_STORES

expect '.sites[0] | [.retainer, (.site | test("^make_kept .* < allocate_all "))]' \
    '["struct item under global kept",true]' json retainers heap
MAYFLY_SNAPSHOT=small "$subject" 10
expect '.sites[0].site' "\"$site\"" json diff small heap --frames 1
expect '[.ways[0] | .objects, .held_by]' '[199998,"struct item .next + struct item .previous"]' \
    json why heap item

# pprof reads a profile as the library writes it, too.
MAYFLY_PROFILE=automatic "$subject" 200000
says 0 'Type: inuse_space' go tool pprof -top automatic
expect 'add > 0' true amounts automatic alloc_space

"$subject" calls 2>/dev/null
expect '[.make_kept, .make_garbage]' '[1000,2000]' amounts called alloc_objects

for extras in "${NEEDED_EXTRAS:-0}" 1; do
    rm -f pipe drained
    MAYFLY_EXTRAS=$extras "$subject" runs-on
    expect '.types[0] | [.type, .objects >= 100000]' '["struct item",true]' json types drained
done

if [[ $(uname -m) == x86_64 ]]; then
    ASAN_OPTIONS=detect_stack_use_after_return=0 "$subject" stack
    says 0 '"holder" +' "$mayfly" why stack held
    # A sanitizer has frames of its own around the C library's.
    for case in held:wait_holding spun:spin_holding; do
        expect ".path[0].function | test(\"^(a call from )?([_a-z]*(intercept|san)[^<]*< )*${case#*:} \")" \
            true json why stack "${case%:*}" --frames 0
    done
fi

mkdir elsewhere
cp "$subject" moved
MAYFLY_SNAPSHOT=of-moved MAYFLY_PROFILE_PERIOD=1 ./moved 100
mv moved elsewhere
says 0 'moved cannot be read' "$mayfly" types of-moved
says 0 "$site" "$mayfly" types of-moved --symbols elsewhere
cp "$mayfly" moved
says 0 'moved is not the build that ran' "$mayfly" types of-moved

for folder in 'a (b)' $'caf\xe9' $'two\nlines' 'not\x41n escape'; do
    mkdir "$folder"
    cp "$subject" "$folder/odd"
    MAYFLY_SNAPSHOT=of-odd MAYFLY_PROFILE=odd MAYFLY_PROFILE_PERIOD=1 "$folder/odd" 100
    says 0 "$site" "$mayfly" types of-odd
    expect .make_kept 100 amounts odd alloc_objects
done

# The program's file is replaced while it runs, as by an upgrade.
cp "$subject" replaced
exec {program}<replaced
rm replaced
MAYFLY_SNAPSHOT=of-replaced MAYFLY_PROFILE_PERIOD=1 /proc/self/fd/$program 100
cp "$subject" replaced
says 0 "$site" "$mayfly" types of-replaced
cp "$mayfly" replaced
cp "$subject" elsewhere/replaced
says 0 'is not the build that ran' "$mayfly" types of-replaced
says 0 "$site" "$mayfly" types of-replaced --symbols elsewhere

# Some of these cuts fall between two fields, and leave what protobuf takes for a whole message.
"$mayfly" lines exact >with-lines
for cut in 300 2 -{1..12}; do
    for whole in exact with-lines; do
        says 1 'damaged or cut short' "$mayfly" lines <(head -c "$cut" $whole)
    done
done
says 1 'is compressed' "$mayfly" lines <(gzip <exact)
says 1 'is a snapshot' "$mayfly" lines heap
says 0 'mayfly: in f (/absent+0x10)' "$mayfly" lines <<<'mayfly: in f (/absent+0x10)'
says 1 'MAYFLY_PROFILE=absent/file: cannot write' env MAYFLY_PROFILE=absent/file "$subject" 1
says 1 'MAYFLY_PROFILE_PERIOD=often: expected a size' env MAYFLY_PROFILE_PERIOD=often "$subject" 1

if (($# > 2)); then
    MAYFLY_PROFILE=boehm MAYFLY_PROFILE_PERIOD=1 "$mayfly" run "$3"
    expect '[.make_kept, .make_garbage]' '[1000,1000]' amounts boehm alloc_objects
    expect '[.make_kept, .make_garbage < 10]' '[1000,true]' amounts boehm inuse_objects
    expect '.make_and_free_buffer < 10' true amounts boehm inuse_objects
    export MAYFLY_VERIFY=1
    says 0 'run again with MAYFLY_PROFILE_PERIOD=1' "$mayfly" run "$3" hides
    MAYFLY_PROFILE_PERIOD=1 says 0 'allocated in make_hidden' "$mayfly" run "$3" hides
fi
