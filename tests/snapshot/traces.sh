#!/usr/bin/env bash
# Checks the traces of real programs. Usage: traces.sh SUBJECT
set -euo pipefail
subject=$1
# shellcheck source=tests/support/checks.sh
source "$(dirname "$0")/../support/checks.sh"
cd "$work"

full_cycles='map(select(.name == "full cycle" and .args.trigger == "request")) | length'

MAYFLY_TRACE=busy "$subject" busy
expect '["young cycle", "full cycle", "flip", "roots", "mark", "rescan", "sweep", "handshake",
         "heap bytes", "goal bytes", "grey objects"] - map(.name)' '[]' cat busy
expect 'any(.name == "assist" or .name == "wait")' true cat busy
expect 'any(.ph == "M" and .args.name == "a \"b\\?")' true cat busy
# A viewer drops spans that overlap on one track without nesting.
# shellcheck disable=SC2016
expect 'map(select(.ph == "X") | {tid, from: (.ts * 1000 | round), for: (.dur * 1000 | round)})
        | group_by(.tid) | map(sort_by(.from, -.for) | reduce .[] as $span ({open: [], bad: 0};
            .open |= map(select(. > $span.from))
            | .bad += (.open | map(select(. < $span.from + $span.for)) | length)
            | .open += [$span.from + $span.for]) | .bad) | add' 0 cat busy

says 137 '' "$subject" killed
expect "$full_cycles" 3 cat killed

MAYFLY_TRACE=forks "$subject" forks
expect "$full_cycles" 1 cat forks
says 0 'another process is writing it' env MAYFLY_TRACE=runs "$subject" runs
expect "$full_cycles" 1 cat runs
MAYFLY_TRACE=each.%p "$subject" runs
expect "$full_cycles" $'1\n1' cat each.[0-9]*

says 0 'the trace ends here' env MAYFLY_TRACE=closes "$subject" closes
[[ ! -s own ]] || fail "the trace went into the program's own file"
says 0 'the trace ends here' env MAYFLY_TRACE=fills "$subject" fills
expect "$full_cycles > 3" true cat fills
says 1 'MAYFLY_TRACE=absent/file: cannot write' env MAYFLY_TRACE=absent/file "$subject" collect
