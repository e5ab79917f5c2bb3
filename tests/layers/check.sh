#!/usr/bin/env bash
# Checks that the includes under the runtime's folder, $1, point one way: a folder uses only those
# before it, and no modules form a circle. A module is a .c file with its header.
#
# No circle of includes is excused. Three kinds of call go against them all the same:
# - A port, such as os/linux, defines what the headers of os/ declare. Its files count as modules
#   of their own, since they all need each other's system calls.
# - A lower layer calls what it was given: struct thread_actions, struct way and the observers.
# - mutator/start.c calls runtime_start_tools, which inspect/ defines, so that a program that never
#   calls a tool can still ask for one in its environment.
set -euo pipefail
cd "$1"

layers=(os heap grey threads fibers finalizers weak collector mutator barriers inspect)
declare -A rank
for i in "${!layers[@]}"; do rank[${layers[i]}]=$i; done

fail() {
    echo "$1" >&2
    exit 1
}

edges=()
while IFS='"' read -r file header _; do
    file=${file%%:*}
    [[ -e $header ]] || header=${file%/*}/$header
    user=${rank[${file%%/*}]-} used=${rank[${header%%/*}]-}
    [[ -e $header && $header != *..* ]] || fail "$file: name $header from the runtime's folder"
    [[ $user && $used ]] || fail "$file includes $header, and one of them is in no layer"
    ((used <= user)) || fail "$file includes $header, from a higher layer"
    edges+=("${file%.?} ${header%.?}")
done < <(grep -r --include='*.[ch]' '^#include "' -- *)

((${#edges[@]})) || fail "there are no includes in $1"
printf '%s\n' "${edges[@]}" | tsort >/dev/null || fail "the modules above form a circle"
