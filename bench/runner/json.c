/* Writes every run, and the medians, as JSON. */

#include "console.h"
#include "figures.h"
#include "machine.h"
#include "output.h"

static json_t *describe_peer(const struct trial *trial, enum peer peer)
{
    json_t *medians = json_object(), *value;
    const char *metric;
    json_object_foreach(json_array_get(trial->runs[peer], 0), metric, value)
    {
        if (json_is_number(value))
            json_object_set_new(medians, metric, json_real(median(trial, peer, metric)));
    }
    json_t *heap_mib = trial->heap_mib[peer] ? json_integer(trial->heap_mib[peer]) : NULL;
    return json_pack("{so* so sO}", "heap_mib", heap_mib, "median", medians, "runs",
                     trial->runs[peer]);
}

static json_t *describe_trial(const struct trial *trial)
{
    const struct job *job = &trial->job;
    json_t *peers = json_object();
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (trial->runs[peer])
            json_object_set_new(peers, peer_name(peer), describe_peer(trial, peer));
    return json_pack("{ss ss si sf sf si si so}", "suite", trial->suite, "workload", job->workload,
                     "threads", job->threads, "work", job->work, "live", job->live, "markers",
                     job->markers, "growth", job->growth, "peers", peers);
}

void write_json(FILE *out, const struct plan *plan)
{
    json_t *versions = json_object(), *trials = json_array();
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (peer_version(peer))
            json_object_set_new(versions, peer_name(peer), json_string(peer_version(peer)));
    for (size_t i = 0; i < plan->count; i++)
        json_array_append_new(trials, describe_trial(&plan->trials[i]));
    json_t *results = checked(json_pack("{so ss so sO so}", "machine", machine_description(),
                                        "compiler", BENCH_COMPILER, "versions", versions, "notes",
                                        plan->notes, "trials", trials));
    json_dumpf(results, out, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    json_decref(results);
}
