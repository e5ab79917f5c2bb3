/* Names the awkward programs, and holds what they share. */
#include "awkward.h"

#include <err.h>

enum { BOXES = 8, STEP_REPLACEMENTS = 16 };

struct box {
    struct box *next;
    uint64_t words[SHELF_SLOT_BYTES / BOXES / sizeof(uint64_t) - 1];
};
TYPE(box_type, struct box, next);

static void replace_slot(struct box **slot, uint64_t word)
{
#if PEER_FREES
    for (struct box *box = *slot, *next; box; box = next) {
        next = box->next;
        FREE(box);
    }
#endif
    struct box *list = NULL;
    for (size_t i = 0; i < BOXES; i++) {
        struct box *box = NEW(box_type);
        box->words[0] = word + i;
        STORE(&box->next, list);
        list = box;
    }
    STORE(slot, list);
}

struct shelf fill_shelf(size_t bytes)
{
    size_t count = bytes / SHELF_SLOT_BYTES + 1;
    struct shelf shelf = {NEW_POINTERS(count), count};
    for (size_t i = 0; i < count; i++)
        replace_slot(&shelf.slots[i], i);
    return shelf;
}

void churn_shelf(struct thread *thread, const struct shelf *shelf, size_t replacements)
{
    for (size_t i = 0; i < replacements; i++) {
        replace_slot(&shelf->slots[random_below(thread, shelf->count)], i);
        end_operation(thread, i, STEP_REPLACEMENTS);
    }
}

void check_shelf(struct thread *thread, const struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++)
        for (const struct box *box = shelf->slots[i]; box; box = box->next)
            check(thread, box->words[0] - shelf->slots[i]->words[0]);
}

pthread_t start_thread(void *(*run)(void *), void *argument, size_t stack_bytes)
{
    pthread_t id;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    int error = pthread_create(&id, &attributes, run, argument);
    if (error)
        errx(EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    pthread_attr_destroy(&attributes);
    return id;
}

const struct workload awkward_programs[] = {
    {"awkward", "lock-free-queue", run_lock_free_queue, EIGHT_THREADS},
    {"awkward", "stale-buffer", run_stale_buffer, ANY_THREADS},
    {"awkward", "slow-finalizers", run_slow_finalizers, ANY_THREADS},
    {"awkward", "descriptors", run_descriptors, ANY_THREADS},
    {"awkward", "owners", run_owners, ANY_THREADS},
    {"awkward", "container", run_container, ANY_THREADS},
    {"awkward", "scratch-buffers", run_scratch_buffers, ANY_THREADS},
    {"awkward", "sparse-buffers", run_sparse_buffers, ANY_THREADS},
    {"awkward", "fitted-vector", run_fitted_vector, ANY_THREADS},
    {"awkward", "deep-stack", run_deep_stack, ANY_THREADS},
    {"awkward", "fork", run_fork, ANY_THREADS},
    {"awkward", "low-priority", run_low_priority, ANY_THREADS},
    {"awkward", "busy-threads", run_busy_threads, ANY_THREADS},
    {"awkward", "long-read", run_long_read, ANY_THREADS},
    {0},
};
