/* Puts off frees. The epoch advances once every thread has seen it, so what a thread retired three
 * epochs ago, by its own count, is out of everyone's reach. */
#include "grace.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { BAGS = 3, ADVANCE_AFTER = 128 };

struct bag {
    void **objects;
    size_t count, capacity;
};

/* Only its own thread writes it. */
static struct member {
    _Alignas(128) _Atomic uint64_t seen;
    struct bag bags[BAGS];
} * members;

static _Alignas(128) _Atomic uint64_t epoch;

void grace_start(unsigned threads)
{
    members = aligned_alloc(_Alignof(struct member), threads * sizeof *members);
    for (unsigned i = 0; i < threads; i++)
        members[i] = (struct member){0};
}

static struct bag *current_bag(struct member *member)
{
    return &member->bags[atomic_load_explicit(&member->seen, memory_order_relaxed) % BAGS];
}

void grace_retire(const struct thread *thread, void *object)
{
    struct bag *bag = current_bag(&members[thread->index]);
    if (bag->count == bag->capacity) {
        bag->capacity = 2 * bag->capacity + ADVANCE_AFTER;
        bag->objects = reallocarray(bag->objects, bag->capacity, sizeof *bag->objects);
    }
    bag->objects[bag->count++] = object;
}

static void try_to_advance(unsigned threads, uint64_t now)
{
    for (unsigned i = 0; i < threads; i++)
        if (members[i].seen < now)
            return;
    atomic_compare_exchange_strong(&epoch, &now, now + 1);
}

void grace_pass(const struct thread *thread)
{
    struct member *member = &members[thread->index];
    uint64_t now = epoch;
    if (member->seen != now) {
        member->seen = now;
        for (struct bag *bag = current_bag(member); bag->count;)
            FREE(bag->objects[--bag->count]);
    } else if (current_bag(member)->count >= ADVANCE_AFTER) {
        try_to_advance(thread->count, now);
    }
}

void grace_leave(const struct thread *thread)
{
    members[thread->index].seen = UINT64_MAX;
}
