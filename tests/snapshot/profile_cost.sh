#!/usr/bin/env bash
# Prints the CPU time of the benchmark's workloads with MAYFLY_PROFILE, as a ratio to that without.
# Each figure is the median over pairs of runs. Usage: profile_cost.sh BENCH_BUILD [PAIRS [WORKLOAD...]]
set -euo pipefail
bench=${1:?usage: profile_cost.sh BENCH_BUILD [PAIRS [WORKLOAD...]]}/bench/bench-mayfly
pairs=${2:-11}
workloads=("${@:3}")
((${#workloads[@]})) || workloads=(cache splay queue trees interpreter)

for workload in "${workloads[@]}"; do
    for ((pair = 0; pair < pairs; pair++)); do
        { "$bench" "$workload" && MAYFLY_PROFILE=/dev/null "$bench" "$workload"; } |
            jq --slurp '.[1].cpu_s / .[0].cpu_s'
    done | jq --slurp --raw-output --arg name "$workload" \
        'sort | "\($name): \(.[length / 2 | floor] * 1000 | round / 1000)"'
done
