/* Carries out a plan. Peers take turns, so that a change in the machine's speed touches all alike.
 */
#include "measure.h"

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
        json_t *run = peer_run(peer, &trial->job, trial->heap_mib[peer]);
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
    json_t *note = json_sprintf("FAILED: %s %s on %s with %u threads.", peer_title(peer), how,
                                trial->job.workload, trial->job.threads);
    say("%s", json_string_value(note));
    json_array_append_new(plan->notes, note);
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
    if (earlier == 0)
        trial->heap_mib[peer] = peer_heap_mib(peer, &trial->job);
    json_t *run = run_undisturbed(trial, peer, options);
    if (run && agrees(trial, run)) {
        json_array_append_new(trial->runs[peer], run);
        return;
    }
    fail(plan, trial, peer, run ? "gave a different checksum" : "gave no result");
    json_decref(run);
    json_decref(trial->runs[peer]);
    trial->runs[peer] = NULL;
}

static void run_group(struct plan *plan, struct trial *first, const struct trial *last,
                      const struct options *options)
{
    for (unsigned repeat = 0; repeat < first->repeats; repeat++)
        for (struct trial *trial = first; trial <= last; trial++)
            for (enum peer peer = PEERS; peer-- > 0;)
                if (trial->runs[peer])
                    take_turn(plan, trial, peer, options);
}

static void note_disturbances(struct plan *plan, double others_cores)
{
    if (tally.repeated)
        json_array_append_new(
            plan->notes, json_sprintf("Runs repeated because the host took time from them: %u. "
                                      "Kept all the same, at the last attempt: %u.",
                                      tally.repeated, tally.stolen_from));
    if (others_cores > 0.05)
        json_array_append_new(plan->notes, json_sprintf("Other programs kept %.2f cores busy, so "
                                                        "these figures are rough.",
                                                        others_cores));
}

bool measure(struct plan *plan, const struct options *options)
{
    struct trial *end = plan->trials + plan->count;
    for (const struct trial *trial = plan->trials; trial < end; trial++)
        for (enum peer peer = 0; peer < PEERS; peer++)
            tally.planned += trial->runs[peer] ? trial->repeats : 0;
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
    say("%u runs in %.0f s", tally.done, seconds);
    return tally.failed == 0;
}
