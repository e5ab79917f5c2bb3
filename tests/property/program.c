/* Runs a random program. Only short-lived threads ever hold a pointer into the graph, so no stale
 * word in the caller's stack can keep garbage alive. */
#include "property/program.h"

#include "property/actions.h"
#include "property/fibers.h"
#include "property/weak_actions.h"
#include "support/nodes.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

enum { LONGEST_TURN = 24, ACTIONS_PER_NAP = 4096, ACTIONS_PER_CHECK = 32768 };

static struct {
    struct program program;
    /* These belong to whoever has the turn. */
    sem_t turns[MOST_PLAYERS];
    struct player *players[MOST_PLAYERS]; /* NULL before its first turn and after its last */
    bool finished[MOST_PLAYERS];
} game;

static struct audit audit_all(void)
{
    struct audit audit = audit_begin(weak_audit_object);
    roots_audit(&audit);
    for (size_t i = 0; i < MOST_PLAYERS; i++)
        if (game.players[i])
            audit_edges(&audit, game.players[i]->hand, HAND);
    audit_end(&audit);
    return audit;
}

static void take_action(struct player *player)
{
    size_t dice = below(player, 64);
    if (game.program.weak && dice < 8)
        act_weakly(player);
    else if (game.program.fibers && dice == 8)
        resume_a_fiber(player);
    else
        act(player);
}

static void check_invariant(void)
{
    if (mf_verify())
        fail("the invariant is broken");
}

static void step(struct player *player)
{
    if (mf_current_phase() == MF_IDLE)
        mf_begin_cycle(below(player, 3) ? MF_YOUNG_CYCLE : MF_FULL_CYCLE);
    else if (mf_step() == MF_IDLE)
        audit_all();
    check_invariant();
}

static void pass_turn(struct player *player)
{
    size_t first = below(player, game.program.threads);
    for (size_t i = 0; i < game.program.threads; i++) {
        size_t next = (first + i) % game.program.threads;
        if (!game.finished[next]) {
            sem_post(&game.turns[next]);
            return;
        }
    }
}

/* Idle spells are longer than steps, so that there is something to collect. */
static void play_in_turns(struct player *player, size_t number)
{
    for (size_t done = 0; !game.finished[number]; pass_turn(player)) {
        while (sem_wait(&game.turns[number]))
            continue;
        game.players[number] = player;
        for (size_t left = below(player, LONGEST_TURN); left--; done++) {
            take_action(player);
            if (below(player, mf_current_phase() == MF_IDLE ? 32 : 2) == 0)
                step(player);
        }
        game.finished[number] = done >= game.program.actions;
        if (game.finished[number])
            game.players[number] = NULL;
    }
}

/* Threads that nap get answered for, and those that do not get signalled. */
static void play_freely(struct player *player, size_t number)
{
    for (size_t done = 1; done <= game.program.actions; done++) {
        take_action(player);
        if (number % 2 && done % ACTIONS_PER_NAP == 0)
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
        if (number == 0 && done % (ACTIONS_PER_CHECK + game.program.table_edges) == 0)
            check_invariant();
    }
}

static void *play(void *argument)
{
    size_t number = (uintptr_t)argument;
    struct player player = {.random = game.program.seed * MOST_PLAYERS + number};
    (game.program.in_turns ? play_in_turns : play_freely)(&player, number);
    return NULL;
}

static void run_threads(void *(*run)(void *), size_t count)
{
    pthread_t threads[MOST_PLAYERS];
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run, (void *)i))
            fail("cannot make a thread");
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static size_t expected;

static void *open_roots(void *unused)
{
    roots_open(game.program.table_edges);
    if (game.program.weak)
        weak_open();
    if (game.program.fibers)
        fibers_open(game.program.seed);
    return unused;
}

static void *end_fibers(void *unused)
{
    if (game.program.fibers)
        fibers_close();
    return unused;
}

static void *close_roots(void *unused)
{
    weak_close();
    roots_close();
    return unused;
}

static void *count_reachable(void *unused)
{
    struct audit audit = audit_all();
    weak_check_settled(&audit);
    expected = audit.reached;
    return unused;
}

static size_t count_graph_objects(struct mf_objects objects)
{
    size_t count = 0;
    for (size_t i = 0; i < objects.count; i++)
        count += is_graph_object(objects.at[i]);
    return count;
}

static void *count_survivors(void *unused)
{
    struct mf_census census;
    if (mf_census_take(&census, MF_ROOTS_ALL))
        fail("no memory for a census");
    size_t survivors = count_graph_objects(census.live);
    if (survivors != expected)
        fail("%zu objects outlived two full cycles; %zu are reachable, or %zu with stale words",
             survivors, expected, count_graph_objects(census.reachable));
    mf_census_free(&census);
    return unused;
}

static void *await_finalizers(void *unused)
{
    mf_await_finalizers();
    return unused;
}

/* Objects whose finalizers are due are roots, so these take one cycle more. */
static void collect_twice(void)
{
    for (int cycles = game.program.weak ? 3 : 2; cycles--;) {
        mf_collect();
        if (game.program.weak)
            run_threads(await_finalizers, 1);
    }
}

struct remains run_program(struct program program)
{
    set_seed(program.seed);
    game.program = program;
    for (size_t i = 0; i < program.threads; i++) {
        sem_init(&game.turns[i], 0, i == 0);
        game.finished[i] = false;
    }
    run_threads(open_roots, 1);
    run_threads(play, program.threads);
    struct remains remains = {.resident_bytes = read_stats().resident_bytes};

    run_threads(end_fibers, 1);
    collect_twice();
    run_threads(count_reachable, 1);
    run_threads(count_survivors, 1);
    remains.reachable = expected;

    run_threads(close_roots, 1);
    collect_twice();
    expected = 0;
    run_threads(count_survivors, 1);
    return remains;
}

uint64_t first_seed(void)
{
    const char *text = getenv("MAYFLY_TEST_SEED");
    char *rest = "";
    uint64_t seed = text ? strtoull(text, &rest, 10) : 1;
    if (*rest)
        fail("MAYFLY_TEST_SEED=%s is not a number", text);
    return seed;
}
