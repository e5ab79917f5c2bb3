/* The test's thread and the actor run by turns, so each race has one interleaving. */
#include "races/actor.h"

#include "grey/marker.h"
#include "heap/sweep.h"
#include "support/nodes.h"
#include "threads/thread.h"

#include <criterion/criterion.h>
#include <pthread.h>

#define NAP (20 * MICROSECOND)

static pthread_t actor;
static _Atomic bool its_turn, has_held, finishing;
static __thread enum pause_point armed;

void actor_hold(void)
{
    has_held = true;
    its_turn = false;
    while (!its_turn && !finishing)
        os_sleep(NAP);
}

void pause_at(enum pause_point point)
{
    if (point != armed)
        return;
    armed = PAUSE_NOWHERE;
    actor_hold();
}

static struct {
    void *(*script)(void);
    enum pause_point point;
} part;

static void *play(void *unused)
{
    (void)unused;
    armed = part.point;
    return part.script();
}

/* Its first hold orders this after the start of the thread. */
static bool has_ended(void)
{
    return has_held && !os_thread_id((struct os_thread *)actor);
}

static void await_turn(void)
{
    while (its_turn && !has_ended())
        os_sleep(NAP);
}

void actor_start(void *(*script)(void), enum pause_point point)
{
    part.script = script;
    part.point = point;
    its_turn = true;
    cr_assert(pthread_create(&actor, NULL, play, NULL) == 0);
    await_turn();
}

void actor_resume(void)
{
    its_turn = true;
    await_turn();
}

void *actor_finish(void)
{
    void *result;
    finishing = true;
    cr_assert(pthread_join(actor, &result) == 0);
    return result;
}

void step_until(enum phase phase)
{
    clear_stack();
    while (cycle_phase() != phase)
        mf_step();
}

/* A correct collector stays put however long this goes on, so the bound can only hide a fault. */
void step_while_possible(void)
{
    clear_stack();
    for (int misses = 0; misses < 50 && cycle_phase() != PHASE_IDLE;) {
        thread_enter();
        bool moved = marker_run(SIZE_MAX, FOREVER) || sweep_some() || cycle_step(FOREVER, true);
        thread_leave();
        if (!moved && ++misses)
            os_sleep(10 * NAP);
    }
}
