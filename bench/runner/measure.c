/* Carries out a plan. Peers take turns, so that a change in the machine's speed touches all alike.
 */
#include "measure.h"

#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "machine.h"

enum { ATTEMPTS = 3, SETTLE_S = 3 };

static struct {
    unsigned planned, done, repeated, stolen_from, failed;
} tally;

/* More than 1% of a run could be its whole p99. One 10 ms tick may be mere rounding. */
static bool is_disturbed(double stolen_s, double process_s)
{
    return stolen_s > 0.015 && stolen_s > process_s / 100;
}

static json_t *run_undisturbed(const struct trial *trial, enum peer peer,
                               const struct options *options)
{
    for (unsigned attempt = 1;; attempt++) {
        if (options->pretouch_mib)
            machine_pretouch(options->pretouch_mib);
        double stolen_before = machine_time().stolen_s;
        uint64_t start = now_ns();
        json_t *run = peer_run(peer, &trial->job, json_array_get(trial->runs[peer], 0));
        double process_s = (double)(now_ns() - start) / 1e9;
        double stolen_s = machine_time().stolen_s - stolen_before;
        bool disturbed = run && !options->check_only && is_disturbed(stolen_s, process_s);
        if (!disturbed || attempt == ATTEMPTS) {
            tally.stolen_from += disturbed;
            json_object_update_new(
                run, json_pack("{sfsf}", "process_s", process_s, "stolen_s", stolen_s));
            return run;
        }
        json_decref(run);
        tally.repeated++;
        show_progress("the host took %.0f ms from that run; repeating it", stolen_s * 1e3);
        sleep(SETTLE_S);
    }
}

static void fail(struct plan *plan, const struct trial *trial, enum peer peer, const char *how)
{
    plan_note(plan, json_sprintf("FAILED: %s %s on %s with %u threads.", peer_title(peer), how,
                                 trial->job.workload, trial->job.threads));
    tally.failed++;
}

/* Peers run in reverse order, so that Mayfly is judged by the others and not they by it. */
static bool agrees(const struct trial *trial, const json_t *run)
{
    const json_t *checksum = json_object_get(run, "checksum");
    for (enum peer peer = PEERS; peer-- > 0;)
        if (json_array_size(trial->runs[peer]))
            return json_equal(checksum,
                              json_object_get(json_array_get(trial->runs[peer], 0), "checksum"));
    return true;
}

static void take_turn(struct plan *plan, struct trial *trial, enum peer peer,
                      const struct options *options)
{
    size_t earlier = json_array_size(trial->runs[peer]);
    tally.done++;
    if (earlier < options->repeats)
        show_progress("[%u/%u] %s: %s, %u thread%s, %s", tally.done, tally.planned, trial->suite,
                      trial->job.workload, trial->job.threads, trial->job.threads > 1 ? "s" : "",
                      peer_title(peer));
    json_t *run = run_undisturbed(trial, peer, options);
    const char *excuse = json_string_value(json_object_get(run, "skipped"));
    if (run && !excuse && agrees(trial, run)) {
        json_array_append_new(trial->runs[peer], run);
        return;
    }
    if (excuse) {
        plan_note(plan, json_sprintf("%s was skipped: %s.", trial->job.workload, excuse));
        memset(trial->runs, 0, sizeof trial->runs);
    } else {
        fail(plan, trial, peer, run ? "gave a different checksum" : "gave no result");
    }
    json_decref(run);
    json_decref(trial->runs[peer]);
    trial->runs[peer] = NULL;
}

/* To save time, two peers of which little is asked get one run. */
static unsigned turns_of(const struct trial *trial, enum peer peer)
{
    return !trial->runs[peer] ? 0 : peer == UNTRACKED || peer == ZGC ? 1 : trial->repeats;
}

static void run_group(struct plan *plan, struct trial *first, const struct trial *last,
                      const struct options *options)
{
    for (unsigned repeat = 0; repeat < first->repeats; repeat++)
        for (struct trial *trial = first; trial <= last; trial++)
            for (enum peer peer = PEERS; peer-- > 0;)
                if (repeat < turns_of(trial, peer))
                    take_turn(plan, trial, peer, options);
}

static void note_disturbances(struct plan *plan, double others_cores)
{
    if (tally.repeated)
        plan_note(plan, json_sprintf("Runs repeated because the host took time from them: %u. "
                                     "Kept all the same, at the last attempt: %u.",
                                     tally.repeated, tally.stolen_from));
    if (others_cores > 0.05)
        plan_note(plan, json_sprintf("Other programs kept %.2f cores busy, so "
                                     "these figures are rough.",
                                     others_cores));
}

/* Trials that were skipped would leave no mean. */
static void drop_empty_trials(struct plan *plan)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (has_peers(&plan->trials[i]))
            plan->trials[kept++] = plan->trials[i];
    plan->count = kept;
}

bool measure(struct plan *plan, const struct options *options)
{
    memset(&tally, 0, sizeof tally);
    struct trial *end = plan->trials + plan->count;
    for (const struct trial *trial = plan->trials; trial < end; trial++)
        for (enum peer peer = 0; peer < PEERS; peer++)
            tally.planned += turns_of(trial, peer);
    double others_before = machine_time().others_s;
    uint64_t start = now_ns();
    for (struct trial *first = plan->trials, *last = first; last < end; last++) {
        if (!last->joins_next) {
            run_group(plan, first, last, options);
            first = last + 1;
        }
    }
    double seconds = (double)(now_ns() - start) / 1e9;
    note_disturbances(plan, (machine_time().others_s - others_before) / seconds);
    drop_empty_trials(plan);
    return tally.failed == 0;
}
