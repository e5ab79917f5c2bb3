/* Writes every run, with the medians and the conditions, as JSON, and reads them back. */
#include "results.h"

#include <unistd.h>

#include "console.h"
#include "figures.h"
#include "machine.h"

static json_t *describe_peer(const struct trial *trial, enum peer peer)
{
    json_t *medians = json_object(), *value;
    const char *metric;
    json_object_foreach(json_array_get(trial->runs[peer], 0), metric, value)
    {
        if (json_is_number(value))
            json_object_set_new(medians, metric, json_real(median(trial, peer, metric)));
    }
    return json_pack("{so sO}", "median", medians, "runs", trial->runs[peer]);
}

static json_t *describe_trial(const struct trial *trial)
{
    const struct job *job = &trial->job;
    json_t *peers = json_object();
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (trial->runs[peer])
            json_object_set_new(peers, peer_name(peer), describe_peer(trial, peer));
    return json_pack("{ss si sf sf si si sb so}", "workload", job->workload, "threads",
                     job->threads, "work", job->work, "live", job->live, "markers", job->markers,
                     "growth", job->growth, "paced", trial->paced, "peers", peers);
}

static const char *path_of(const char *suite)
{
    static char path[64];
    snprintf(path, sizeof path, "%s.json", suite);
    return path;
}

void results_save(const char *suite, const struct plan *plan, const struct options *options,
                  double seconds)
{
    struct selection all = select_trials(plan, suite, 0);
    json_t *versions = json_object(), *trials = json_array();
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (takes_part(&all, peer))
            json_object_set_new(versions, peer_name(peer), json_string(peer_version(peer)));
    for (size_t i = 0; i < all.count; i++)
        json_array_append_new(trials, describe_trial(all.trials[i]));
    json_t *results = checked(
        json_pack("{ss so ss so sf si sf sf sO so}", "suite", suite, "machine",
                  machine_description(), "compiler", BENCH_COMPILER, "versions", versions,
                  "seconds", seconds, "repeats", all.count ? all.trials[0]->repeats : 0, "work",
                  options->work, "live", options->live, "notes", plan->notes, "trials", trials));
    if (json_dump_file(results, path_of(suite), JSON_INDENT(1) | JSON_REAL_PRECISION(9)))
        quit("cannot write %s: %m", path_of(suite));
    json_decref(results);
}

static struct trial read_trial(const char *suite, json_t *description)
{
    struct trial trial = {.suite = suite};
    struct job *job = &trial.job;
    int paced;
    json_t *peers;
    if (json_unpack(description, "{ss si sF sF si si sb so}", "workload", &job->workload, "threads",
                    &job->threads, "work", &job->work, "live", &job->live, "markers", &job->markers,
                    "growth", &job->growth, "paced", &paced, "peers", &peers))
        quit("%s holds a trial that this runner did not write", path_of(suite));
    trial.paced = paced;
    for (enum peer peer = 0; peer < PEERS; peer++)
        trial.runs[peer] = json_object_get(json_object_get(peers, peer_name(peer)), "runs");
    return trial;
}

json_t *results_load(struct plan *plan)
{
    json_t *files = json_array();
    for (size_t index = 0; suite_name(index); index++) {
        const char *suite = suite_name(index);
        if (access(path_of(suite), F_OK))
            continue;
        json_error_t error;
        json_t *file = json_load_file(path_of(suite), 0, &error);
        if (!file)
            quit("cannot read %s: %s", path_of(suite), error.text);
        json_t *trials = json_object_get(file, "trials");
        for (size_t i = 0; i < json_array_size(trials); i++)
            plan_add(plan, read_trial(suite, json_array_get(trials, i)));
        json_array_append_new(files, file);
    }
    return files;
}
