#!/usr/bin/env bash
# runner.sh RUNNER: at tiny sizes every C peer gives the same checksums, and suites that were run
# apart come together in one report.
set -euo pipefail
# shellcheck source=tests/support/checks.sh
source "$(dirname "$0")/../../tests/support/checks.sh"

tiny=("$1" --check --repeats 1 --work 0.02 --live 0.02 --output "$work"
    --peers 'mayfly,run,untracked,boehm,malloc,mimalloc,floor')
"${tiny[@]}" --suites core,more,floor >/dev/null
"${tiny[@]}" --suites network,awkward >/dev/null
"${tiny[@]}" --suites programs --workloads w3m-tables,neko-orders >/dev/null
for words in 'Core workloads, 2 threads' 'The floor' 'lock-free-queue' 'speed against Boehm'; do
    grep -q "$words" "$work/report.md" || fail "the report lacks '$words'"
done
grep -q '^| mimalloc .*x |' "$work/summary.md" || fail "the summary lacks mimalloc's row"
says 2 "no suite is called 'coer'" "$1" --suites coer
