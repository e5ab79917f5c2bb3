/* The fibers come from makecontext, so they make no call to Mayfly. */
#include "property/fibers.h"

#include <stdlib.h>
#include <ucontext.h>

/* musl only declares it. */
#ifndef __GLIBC__
#pragma weak getcontext
#endif

enum { FIBERS = 6, STACK_BYTES = 256 * 1024, LONGEST_TURN = 16 };

/* From malloc, so that their saved registers are not among the globals. */
static struct fiber {
    _Atomic bool running;
    ucontext_t own, resumer;
    char stack[STACK_BYTES];
} * fibers;

static uint64_t first_random;
static bool closing;

static void play(int number)
{
    struct fiber *fiber = &fibers[number];
    struct player player = {.random = first_random + (uint64_t)number};
    while (!closing) {
        for (size_t left = below(&player, LONGEST_TURN); left; left--)
            act(&player);
        swapcontext(&fiber->own, &fiber->resumer);
        for (size_t i = 0; i < HAND; i++)
            follow(player.hand[i]);
    }
}

void fibers_open(uint64_t seed)
{
    first_random = ~seed * FIBERS;
    closing = false;
    fibers = calloc(FIBERS, sizeof *fibers);
    if (!fibers)
        fail("no memory for fibers");
    for (volatile int i = 0; i < FIBERS; i++) {
        getcontext(&fibers[i].own);
        fibers[i].own.uc_stack = (stack_t){.ss_sp = fibers[i].stack, .ss_size = STACK_BYTES};
        fibers[i].own.uc_link = &fibers[i].resumer;
        makecontext(&fibers[i].own, (void (*)(void))play, 1, i);
    }
}

static void resume(struct fiber *fiber)
{
    if (atomic_exchange(&fiber->running, true))
        return;
    swapcontext(&fiber->resumer, &fiber->own);
    atomic_store(&fiber->running, false);
}

void resume_a_fiber(struct player *player)
{
    resume(&fibers[below(player, FIBERS)]);
}

void fibers_close(void)
{
    closing = true;
    for (size_t i = 0; i < FIBERS; i++)
        resume(&fibers[i]);
    free(fibers);
}
