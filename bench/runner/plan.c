/* Turns the options into trials: each suite has a function that says how to run one workload. */
#include "plan.h"

#include <string.h>

#include "console.h"
#include "machine.h"

#define ONLY(peer) (1U << (peer))
#define EVERY_PEER (ONLY(PEERS) - 1)

enum { STARTUP_REPEATS = 100, LIVE_WORK = 4, HUGE_NEEDS_GIB = 22 };

const unsigned tradeoff_growths[] = {50, 100, 200, 400, 0};

/* A trial to vary, and where to put the variants. */
struct draft {
    struct plan *plan;
    const struct options *options;
    struct trial trial;
    bool in_pairs;
};

static void add(const struct draft *draft, unsigned peers)
{
    struct trial trial = draft->trial;
    bool anyone = false;
    for (enum peer peer = 0; peer < PEERS; peer++) {
        if (peers & ONLY(peer) && peer_has(peer, trial.job.workload)) {
            trial.runs[peer] = json_array();
            anyone = true;
        }
    }
    if (draft->plan->count == MAX_TRIALS)
        quit("more than %d trials: choose fewer", MAX_TRIALS);
    if (anyone)
        draft->plan->trials[draft->plan->count++] = trial;
}

static void plan_threaded(struct draft draft)
{
    for (const unsigned *threads = draft.options->threads; *threads; threads++) {
        draft.trial.job.threads = *threads;
        if (!draft.in_pairs || *threads % 2 == 0)
            add(&draft, EVERY_PEER);
    }
}

static void plan_once(struct draft draft)
{
    add(&draft, EVERY_PEER);
}

static void plan_startup(struct draft draft)
{
    draft.trial.repeats *= STARTUP_REPEATS;
    add(&draft, EVERY_PEER);
}

static void plan_markers(struct draft draft)
{
    for (unsigned markers = 1; markers <= 2; markers++) {
        draft.trial.job.markers = markers;
        draft.trial.joins_next = markers == 1;
        add(&draft, ONLY(MAYFLY));
    }
}

static void plan_idle(struct draft draft)
{
    draft.trial.joins_next = true;
    add(&draft, ONLY(MAYFLY) | ONLY(BOEHM) | ONLY(MALLOC));
}

static void add_small_and_big(struct draft draft, unsigned peers, double big_work)
{
    draft.trial.joins_next = true;
    add(&draft, peers);
    draft.trial.joins_next = false;
    draft.trial.job.live *= LIVE_TIMES;
    draft.trial.job.work *= big_work;
    add(&draft, peers);
}

/* The big heap gets more work, or a collector might never have to go through it. */
static void plan_live(struct draft draft)
{
    add_small_and_big(draft, ONLY(MAYFLY) | ONLY(MIMALLOC), LIVE_WORK);
}

static void plan_huge(struct draft draft)
{
    if (machine_gib() >= HUGE_NEEDS_GIB * draft.trial.job.live)
        add_small_and_big(draft, ONLY(MAYFLY), LIVE_TIMES);
    else
        json_array_append_new(draft.plan->notes,
                              json_string("The huge suite was skipped: too little memory."));
}

static void plan_tradeoff(struct draft draft)
{
    for (const unsigned *growth = tradeoff_growths; *growth; growth++) {
        draft.trial.job.growth = *growth;
        draft.trial.joins_next = growth[1];
        add(&draft, ONLY(MAYFLY) | ONLY(BOEHM) | ONLY(GO) | ONLY(G1));
    }
}

static const struct suite {
    const char *name;
    const char *workloads; /* the suite under which the peers list them */
    void (*plan)(struct draft);
} suites[] = {
    {"core", "core", plan_threaded},      {"more", "more", plan_threaded},
    {"calls", "calls", plan_once},        {"weak", "weak", plan_once},
    {"startup", "startup", plan_startup}, {"markers", "markers", plan_markers},
    {"shapes", "shapes", plan_once},      {"idle", "idle", plan_idle},
    {"live", "core", plan_live},          {"tradeoff", "core", plan_tradeoff},
    {"huge", "huge", plan_huge},          {0},
};

static bool is_suite(const char *name)
{
    const struct suite *suite = suites;
    while (suite->name && strcmp(suite->name, name) != 0)
        suite++;
    return suite->name;
}

static bool is_workload(const char *name)
{
    enum peer peer = 0;
    while (peer < PEERS && !peer_has(peer, name))
        peer++;
    return peer < PEERS;
}

static void plan_suite(struct plan *plan, const struct options *options, const struct suite *suite)
{
    size_t index;
    json_t *workload;
    json_array_foreach(peers_workloads(), index, workload)
    {
        const char *listed_under, *name, *shape = "";
        json_unpack(workload, "{ss ss s?s}", "suite", &listed_under, "name", &name, "shape",
                    &shape);
        if (strcmp(listed_under, suite->workloads) != 0 || !is_chosen(options->workloads, name))
            continue;
        struct trial trial = {.suite = suite->name,
                              .job = {name, 1, options->work, options->live, 0, 0},
                              .paced = strcmp(shape, "paced") == 0,
                              .repeats = options->repeats};
        suite->plan((struct draft){plan, options, trial, strcmp(shape, "in pairs") == 0});
    }
    if (plan->count)
        plan->trials[plan->count - 1].joins_next = false;
}

void plan_make(struct plan *plan, const struct options *options)
{
    require_known(options->suites, "suite", is_suite);
    require_known(options->workloads, "workload of these peers", is_workload);
    for (const struct suite *suite = suites; suite->name; suite++)
        if (is_chosen(options->suites, suite->name))
            plan_suite(plan, options, suite);
    if (plan->count == 0)
        quit("these suites, peers, workloads and threads leave nothing to run");
}
