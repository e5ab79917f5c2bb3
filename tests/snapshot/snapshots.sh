#!/usr/bin/env bash
# Checks snapshots of real programs. Usage: snapshots.sh MAYFLY SUBJECT
set -euo pipefail
mayfly=$1 subject=$2
# shellcheck source=tests/support/checks.sh
source "$(dirname "$0")/../support/checks.sh"
cd "$work"

json() { "$mayfly" --json --quiet "$@"; }

census=$(MAYFLY_SNAPSHOT=after "$subject" known)
expect '[.reachable_objects, .garbage_objects]' "$census" json types before
expect '[.types[] | select(.type == "struct session") | .objects, .bytes]' '[100,3200]' \
    json types before
expect '[.objects[].type] | sort' '["dead key","dropped","value of a dead key","weakly held"]' \
    json garbage before
expect '.path[-1].slot[:7]' '"[key 0x"' json why before 'value of a live key'
expect '.path[-1] | [.holder, .slot]' "[\"struct table\",\"(its finalizer's argument)\"]" \
    json why before argument
expect '[.path[] | [.holder, .slot, .times, .conservative]]' \
    '[["global registry","",1,true],["struct table",".slots[5].value",1,false],["struct session",".next",50,false]]' \
    json why before session
expect '.path[-1] | [.holder, .slot, .conservative]' '["mf_alloc","+72",true]' \
    json why before shaded
expect '[.path[].holder]' '["pins"]' json why before pinned
expect '[.path[] | .holder[:8], .slot, .interior]' '["range at","+16",true]' \
    json why before 'in a range'
expect '[.path[].holder[:15]]' '["stack of thread"]' json why before local
expect '[.retainers[0] | .retainer, .retained_objects]' '["global registry",204]' \
    json retainers before
expect '[.retainers[] | select(.shared_by_roots).retainer]' '["held twice"]' json retainers before
expect '[.nodes[] | select(.name | IN("dropped", "pinned")) | [.name, .colour]] | sort' \
    '[["dropped","white"],["pinned","black"]]' json graph before --top 0
expect 'any(.nodes[]; .colour == "grey")' true json graph before --top 0
"$mayfly" graph before --top 0 >picture
says 1 '' grep color=red picture
expect '[.types[:2][] | [.type, .objects]], .roots[0].root' \
    '[["mf_alloc_data",50],["struct session",50]]'$'\n''"global registry"' json diff before after

strip -o stripped "$subject"
./stripped known >/dev/null
expect '.path[0].holder' '"global in stripped"' json why before table --stacks-last

# Taken in the midst of cycles, and at an exit that other threads run through.
MAYFLY_SNAPSHOT=busy-exit "$subject" busy
for file in busy?*; do
    expect '.reachable_objects > 0' true json types "$file"
done

MAYFLY_SNAPSHOT=heap "$subject" forks
expect '.types[0].type' '"parent'\''s"' json types heap
rm heap
MAYFLY_SNAPSHOT=each.%p "$subject" forks
files=(each.[0-9]*)
((${#files[@]} == 2)) || fail "expected a snapshot of each process: ${files[*]}"

says 1 'MAYFLY_SNAPSHOT=absent/file: cannot write' env MAYFLY_SNAPSHOT=absent/file "$subject" collect
says 1 'Is a directory' env MAYFLY_SNAPSHOT=. "$subject" collect
says 0 'No space left' env MAYFLY_SNAPSHOT=/dev/full "$subject" collect
says 1 'mf_init: snapshot is absent/file' "$subject" init
