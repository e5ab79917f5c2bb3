/* Scenarios in which roots are too large to be read whole in each round. */
#include "scenario.h"

#include "support/nodes.h"

#include <stdlib.h>
#include <unistd.h>

enum { SLOTS = 512 * 1024, TREASURES = 256, ROUNDS = 12 };

static void *volatile large_global[SLOTS];

static size_t place_of(uintptr_t treasure, unsigned round)
{
    return (treasure * 37 + round * 11) % TREASURES * (SLOTS / TREASURES) + round;
}

static void churn_through_a_cycle(void)
{
    for (uint64_t cycles = read_stats().cycles; read_stats().cycles == cycles;)
        churn(256 * KIB);
}

/* Old treasures move between pages that have been left alone for some cycles, and new ones join
 * them. In a global, only a slot's first value may go without the barrier. */
static NOINLINE void shuffle(void *volatile *slots, bool with_barrier, unsigned first, unsigned end)
{
    for (unsigned round = first; round < end; round++) {
        for (uintptr_t i = 0; i < TREASURES; i++) {
            void *volatile *from = &slots[place_of(i, round ? round - 1 : 0)];
            void *treasure = round ? *from : NULL;
            if (treasure)
                check_treasure(treasure, i);
            *from = NULL;
            treasure = !treasure || i % 2 ? new_treasure(i) : treasure;
            if (with_barrier && i % 2 == 0)
                mf_store((void **)&slots[place_of(i, round)], treasure);
            else
                slots[place_of(i, round)] = treasure;
            churn(4 * KIB);
        }
        for (unsigned cycles = round % 4; cycles--;)
            churn_through_a_cycle();
        if (round % 3 == 2)
            collect_hard();
    }
}

/* Tracking must start again in a child, and do no harm when the program ends it. */
static void shuffle_through_mishaps(void *volatile *slots, bool with_barrier)
{
    for (size_t i = 0; i < SLOTS; i++)
        slots[i] = NULL;
    shuffle(slots, with_barrier, 0, ROUNDS / 2);
    pid_t child = fork();
    if (child)
        close_other_descriptors();
    shuffle(slots, with_barrier, ROUNDS / 2, ROUNDS);
    if (!child)
        _exit(EXIT_SUCCESS);
    expect_success(child);
}

static void *shuffle_on_the_stack(void *unused)
{
    void *volatile slots[SLOTS];
    shuffle_through_mishaps(slots, false);
    return unused;
}

SCENARIO(deep_main_stack)
{
    shuffle_on_the_stack(NULL);
}

SCENARIO(deep_stack_of_a_thread)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    CHECK(pthread_create(&thread, &attributes, shuffle_on_the_stack, NULL) == 0);
    join_thread(thread);
}

SCENARIO(large_globals)
{
    shuffle_through_mishaps(large_global, true);
}
