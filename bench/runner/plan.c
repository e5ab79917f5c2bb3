/* Turns the options into trials: each suite has a function that says how to run one workload. */
#include "plan.h"

#include <string.h>

#include "console.h"
#include "machine.h"

#define ONLY(peer) (1U << (peer))
#define WITH_FREES (ONLY(MALLOC) | ONLY(MIMALLOC))
#define C_PEERS (ONLY(MAYFLY) | ONLY(RELEASE) | ONLY(BOEHM) | WITH_FREES)
#define UNDER_RUN (ONLY(RUN) | ONLY(UNTRACKED))
#define LANGUAGES (ONLY(GO) | ONLY(G1) | ONLY(ZGC))
#define RIVALS (ONLY(MAYFLY) | ONLY(BOEHM) | ONLY(MALLOC))

enum { STARTUP_REPEATS = 100, LIVE_WORK = 4, HUGE_NEEDS_GIB = 22, FLOOR_WORK_DIVISOR = 4 };

const unsigned tradeoff_growths[] = {50, 100, 200, 400, 0};

/* A trial to vary, and where to put the variants. */
struct draft {
    struct plan *plan;
    const struct options *options;
    struct trial trial;
    unsigned peers;
    bool in_pairs;
};

void plan_add(struct plan *plan, struct trial trial)
{
    if (plan->count == MAX_TRIALS)
        quit("more than %d trials: choose fewer", MAX_TRIALS);
    plan->trials[plan->count++] = trial;
}

void plan_note(struct plan *plan, json_t *sentence)
{
    say("%s", json_string_value(sentence));
    json_array_append_new(plan->notes, sentence);
}

bool has_peers(const struct trial *trial)
{
    enum peer peer = 0;
    while (peer < PEERS && !trial->runs[peer])
        peer++;
    return peer < PEERS;
}

static void plan_one(struct draft draft)
{
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (draft.peers & ONLY(peer) && peer_has(peer, draft.trial.job.workload))
            draft.trial.runs[peer] = json_array();
    if (has_peers(&draft.trial) && (!draft.in_pairs || draft.trial.job.threads % 2 == 0))
        plan_add(draft.plan, draft.trial);
}

static void plan_at_threads(struct draft draft, const unsigned *threads)
{
    for (; *threads; threads++) {
        draft.trial.job.threads = *threads;
        plan_one(draft);
    }
}

static void plan_threaded(struct draft draft)
{
    plan_at_threads(draft, draft.options->threads);
}

/* A paced workload spins, so it needs a core for each thread. */
static void plan_many_threads(struct draft draft)
{
    draft.trial.repeats = 1;
    if (!draft.trial.paced)
        plan_at_threads(draft, (const unsigned[]){2, 8, 64, 0});
}

/* The floor never frees, so it gets less work and is compared by the cost of an operation. */
static void plan_floor(struct draft draft)
{
    if (draft.trial.paced)
        return;
    draft.trial.joins_next = true;
    draft.peers = ONLY(MAYFLY);
    plan_one(draft);
    draft.trial.joins_next = false;
    draft.trial.job.work /= FLOOR_WORK_DIVISOR;
    draft.peers = ONLY(FLOOR);
    plan_one(draft);
}

static void plan_awkward(struct draft draft)
{
    draft.trial.repeats = 1;
    plan_one(draft);
}

static void plan_awkward_x10(struct draft draft)
{
    draft.trial.job.live *= LIVE_TIMES;
    plan_awkward(draft);
}

static void plan_startup(struct draft draft)
{
    draft.trial.repeats *= STARTUP_REPEATS;
    plan_one(draft);
}

static void plan_markers(struct draft draft)
{
    for (unsigned markers = 1; markers <= 2; markers++) {
        draft.trial.job.markers = markers;
        draft.trial.joins_next = markers == 1;
        plan_one(draft);
    }
}

static void plan_idle(struct draft draft)
{
    draft.trial.joins_next = true;
    plan_one(draft);
}

static void plan_small_and_big(struct draft draft, double big_work)
{
    draft.trial.joins_next = true;
    plan_one(draft);
    draft.trial.joins_next = false;
    draft.trial.job.live *= LIVE_TIMES;
    draft.trial.job.work *= big_work;
    plan_one(draft);
}

/* The big heap gets more work, or a collector might never have to go through it. */
static void plan_live(struct draft draft)
{
    plan_small_and_big(draft, LIVE_WORK);
}

static void plan_huge(struct draft draft)
{
    if (machine_gib() >= HUGE_NEEDS_GIB * draft.trial.job.live)
        plan_small_and_big(draft, LIVE_TIMES);
    else
        plan_note(draft.plan, json_string("The huge suite was skipped: too little memory."));
}

static void plan_tradeoff(struct draft draft)
{
    for (const unsigned *growth = tradeoff_growths; *growth; growth++) {
        draft.trial.job.growth = *growth;
        draft.trial.joins_next = growth[1];
        plan_one(draft);
    }
}

static const struct suite {
    const char *name;
    const char *workloads; /* the suites under which the peers list them */
    void (*plan)(struct draft);
    unsigned peers;
} suites[] = {
    {"core", "core", plan_threaded, C_PEERS | UNDER_RUN | LANGUAGES},
    {"programs", "programs", plan_one, ONLY(BOEHM) | UNDER_RUN},
    {"more", "more", plan_threaded, C_PEERS},
    {"network", "network", plan_one, C_PEERS},
    {"threads", "core,more", plan_many_threads, ONLY(MAYFLY) | WITH_FREES},
    {"floor", "core,more", plan_floor, ONLY(MAYFLY) | ONLY(FLOOR)},
    {"awkward", "awkward", plan_awkward, RIVALS},
    {"awkward-x10", "awkward", plan_awkward_x10, RIVALS},
    {"calls", "calls", plan_one, C_PEERS | ONLY(RUN)},
    {"weak", "weak", plan_one, C_PEERS | ONLY(RUN)},
    {"startup", "startup", plan_startup, C_PEERS | ONLY(RUN)},
    {"markers", "markers", plan_markers, ONLY(MAYFLY)},
    {"shapes", "shapes", plan_one, C_PEERS},
    {"idle", "idle", plan_idle, RIVALS | ONLY(RELEASE)},
    {"live", "core", plan_live, ONLY(MAYFLY) | ONLY(MIMALLOC)},
    {"tradeoff", "core", plan_tradeoff, ONLY(MAYFLY) | ONLY(BOEHM) | ONLY(GO) | ONLY(G1)},
    {"huge", "huge", plan_huge, ONLY(MAYFLY)},
    {0},
};

const char *suite_name(size_t index)
{
    return suites[index].name;
}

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

void plan_prepare(const struct options *options)
{
    require_known(options->suites, "suite", is_suite);
    peers_prepare(options);
    require_known(options->workloads, "workload of these peers", is_workload);
}

static void plan_workload(struct plan *plan, const struct options *options,
                          const struct suite *suite, json_t *workload)
{
    const char *listed_under, *name, *shape = "";
    json_unpack(workload, "{ss ss s?s}", "suite", &listed_under, "name", &name, "shape", &shape);
    if (!is_chosen(suite->workloads, listed_under) || !is_chosen(options->workloads, name))
        return;
    unsigned threads = strcmp(shape, "eight threads") == 0 ? 8 : 1;
    struct trial trial = {.suite = suite->name,
                          .job = {name, threads, options->work, options->live, 0, 0},
                          .paced = strcmp(shape, "paced") == 0,
                          .repeats = options->repeats};
    suite->plan((struct draft){plan, options, trial, suite->peers, strcmp(shape, "in pairs") == 0});
}

void plan_make(struct plan *plan, size_t suite_index, const struct options *options)
{
    const struct suite *suite = &suites[suite_index];
    plan->count = 0;
    plan->notes = json_array();
    for (size_t i = 0; i < json_array_size(peers_workloads()); i++)
        plan_workload(plan, options, suite, json_array_get(peers_workloads(), i));
    if (plan->count == 0)
        return;
    plan->trials[plan->count - 1].joins_next = false;
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (suite->peers & ONLY(peer) && peer_problem(peer))
            plan_note(plan, json_sprintf("The peer '%s' was skipped: %s.", peer_name(peer),
                                         peer_problem(peer)));
}
