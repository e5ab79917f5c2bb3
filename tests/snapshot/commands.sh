#!/usr/bin/env bash
# Checks each command's answers on the kept version-1 file, which every release must read, and on
# heaps too deep or wide for recursion or quadratic time. Usage: commands.sh MAYFLY GENERATOR
set -euo pipefail
mayfly=$1 generate=$2
here=$(dirname "$0")
# shellcheck source=tests/support/checks.sh
source "$here/../support/checks.sh"
old=$here/version-1.snapshot

json() { "$mayfly" --json --quiet "$@"; }

expect '[.reachable_objects, .reachable_bytes, .garbage_objects, .garbage_bytes]' \
    '[10,4400,4,112]' json types "$old"
expect '.types[1] | [.[]]' '[192,6,96,3,"struct node"]' json types "$old"
expect '[.types[0, -1].type]' '["\"];x->y \\N &lt; <é>\\x0a","\\xff\\x1b[2J"]' json types "$old"
expect '[(.types | length), .types_omitted]' '[2,4]' json types "$old" --top 2
expect '[.objects[].address[-4:]]' '["00c0","00e0","02c0","1900"]' json garbage "$old"

expect '[.retainers[3:][] | [.depth, .retainer, .count, .retained_bytes, .shared_by_roots]][:3]' \
    '[[0,"global table",1,224,false],[1,"struct table",1,224,false],[2,"struct node",5,160,false]]' \
    json retainers "$old"
expect '[.retainers[].depth]' '[0,0,0]' json retainers "$old" --depth 1

expect '[.path[] | [.holder, .slot, .times, .conservative]]' \
    '[["global table","",1,true],["struct table",".slots[2].value",1,false],["struct node",".right",3,false]]' \
    json why "$old" 0x7f0000000068
expect '[.path[].step, .path_omitted]' '[1,3,1]' json why "$old" 0x7f0000000060 --top 2
expect '.path[-1].slot' '"[key 0x7f0000000060]"' json why "$old" 0x7f00000002a0
expect '.reachable' false json why "$old" 0x7f00000002c0
expect '.type' '"struct table"' json why "$old" table
says 0 'stack of thread 42 +16 (conservative) (interior)' "$mayfly" why "$old" mf_alloc

expect '[(.nodes, .edges) | length]' '[17,14]' json graph "$old"
expect '[.nodes[].name]' '["struct table","global table","struct node","struct node"]' \
    json graph "$old" table --top 4
"$mayfly" graph "$old" | dot -Tjson >"$work/picture"
expect '[.objects[].fillcolor] | group_by(.) | map([.[0], length])' \
    '[["black",3],["grey70",2],["lightblue",3],["white",9]]' cat "$work/picture"
expect '[.edges[] | select(.color == "red").label]' '[".slots[0].value"]' cat "$work/picture"
# What is drawn is read from SVG, since versions of Graphviz differ in how their JSON escapes it.
"$mayfly" graph "$old" | dot -Tsvg >"$work/picture"
says 0 '>&quot;];x&#45;&gt;y \N &amp;lt; &lt;é&gt;\x0a<' cat "$work/picture"

# All that release 0.2.0's own command told of a file that its library wrote.
real=$here/written-by-0.2.0.snapshot
for command in types retainers garbage graph; do
    json $command "$real" --top 0
done | sha256sum >"$work/digest"
says 0 2728c897044f3d4c06664ff12db90d5963886c04fec3b727c3663de404f9b10f cat "$work/digest"

for shape in list wide indexed tree; do
    "$generate" $shape 300000 >"$work/$shape"
    expect '.retainers[0] | [.retainer, .retained_objects]' "[\"global $shape\",300000]" \
        json retainers "$work/$shape"
done
"$generate" stale 10 >"$work/stale"
expect '.path[0].holder' '"global stale"' json why "$work/stale" 0x7f0000000120
expect '.path[0].holder' '"global stale"' json why "$work/stale" 0x7f0000000120 --stacks-last
expect '[.roots[] | select(.bytes > 0) | [.root, .objects]]' '[["global stale",10]]' \
    json diff "$old" "$work/stale"
expect '[.steps, (.path | length)]' '[150001,2]' json why "$work/list" node
expect '[.ways[0] | .objects, .held_by]' '[299998,"struct node .left + struct node .right"]' \
    json why "$work/list" node
expect '[.path[1:][] | [.slot, .times]]' '[[".left or .right",10]]' json why "$work/tree" 0x7f000000aaa0
"$generate" list 300010 | expect '[(.types, .roots)[] | [.type // .root, .objects, .bytes]]' \
    '[["struct node",10,320],["global list",10,320]]' json diff "$work/list" -

head -c 100 "$old" >"$work/cut"
says 1 'cut short after 100 bytes' "$mayfly" types "$work/cut"
says 1 'not a Mayfly heap snapshot' "$mayfly" diff "$old" "$0"
says 1 'No such file' "$mayfly" types "$work/absent"
says 1 'Is a directory' "$mayfly" types "$work"
says 1 'no object at 0x10' "$mayfly" why "$old" 0x10
says 1 'not an address' "$mayfly" why "$old" 0xzz
says 1 "no object of type 'leaf'" "$mayfly" why "$old" leaf
says 1 'too many to draw' "$mayfly" graph "$work/list"
says 2 "no command 'typos'" "$mayfly" typos "$old"
says 2 'mayfly why SNAPSHOT OBJECT' "$mayfly" why "$old"
says 2 'whole number' "$mayfly" types "$old" --top -1
says 0 'retainers SNAPSHOT' "$mayfly" --help
into_full_disk() { "$@" >/dev/full; }
says 1 'cannot write the output' into_full_disk "$mayfly" types "$old"
