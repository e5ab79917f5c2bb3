#!/usr/bin/env bash
# Asks a running program for snapshots and profiles. Usage: requests.sh MAYFLY SUBJECT
set -euo pipefail
mayfly=$1 subject=$2
# shellcheck source=tests/support/checks.sh
source "$(dirname "$0")/../support/checks.sh"
cd "$work"
umask 0
mkfifo in out

json() { "$mayfly" --json --quiet "$@"; }

# serve VARIABLE...: starts the subject, which ends when `finish` or the end of this script closes
# its input.
serve() {
    env "$@" "$subject" serves <in >out &
    exec 3>in 4<out
    read -r pid <&4
}
finish() {
    exec 3>&-
    cat <&4 >/dev/null
    wait
}

serve MAYFLY_INSPECT=0
says 1 'must run with MAYFLY_INSPECT=1' "$mayfly" snapshot "$pid" heap
[[ $(cat /proc/"$pid"/task/*/comm) != *inspect* ]] || fail "a thread listens, unasked"
finish
says 1 "there is no process $pid" "$mayfly" snapshot "$pid" heap
says 1 'not a process id' "$mayfly" snapshot server heap
[[ -z $(compgen -G 'heap*') ]] || fail "a request that failed left a file"

for plain in 0 1; do
    serve MAYFLY_INSPECT=1 MAYFLY_PLAIN_STORES=$plain MAYFLY_EXTRAS="${NEEDED_EXTRAS:-$plain}"
    echo 'open to all' >heap
    "$mayfly" snapshot "$pid" heap
    "$mayfly" profile "$pid" profile
    [[ $(stat -c %a heap profile) == $'600\n600' ]] || fail "the files are not private"
    expect '.types[] | select(.type == "struct item").objects' 2000 json types heap
    says 0 make_large go tool pprof -top profile

    # The program closes its descriptors; the second time, in a child.
    ((plain)) && echo f >&3 || echo c >&3
    read -r pid <&4
    for _ in 1 2; do
        "$mayfly" snapshot "$pid" - | expect '.types[0].objects' 2 json types -
    done
    finish
done

serve MAYFLY_INSPECT=1
says 1 'No such file' "$mayfly" snapshot "$pid" absent/heap
says 1 'not a regular file' "$mayfly" snapshot "$pid" .
into_full_disk() { "$@" >/dev/full; }
says 1 'No space left' into_full_disk "$mayfly" snapshot "$pid" -
# A stopped program does not answer. The user is told why, and gives up.
kill -STOP "$pid"
while grep -L '^State:.T' /proc/"$pid"/task/*/status | grep -q .; do sleep 0.01; done
"$mayfly" snapshot "$pid" unanswered 2>notice &
until grep -qs "process $pid is stopped" notice; do sleep 0.01; done
kill $!
wait $! || true
kill -CONT "$pid"
[[ -z $(compgen -G 'unanswered*') ]] || fail "a request that was interrupted left a file"
if ((EUID == 0)); then
    chmod 755 .
    cp "$mayfly" command
    says 1 'answers only its owner and root' \
        setpriv --reuid=65534 --regid=65534 --clear-groups ./command snapshot "$pid" -
fi
"$mayfly" snapshot "$pid" heap
finish
