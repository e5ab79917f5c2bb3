/* Commits the fault that its argument names, for a sanitizer to report. */
#include "support/nodes.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE = 1024 * 1024 };

/* Of the neighbours, only the middle one dies. */
static void *volatile kept[2];

TEST_HELPER uintptr_t new_hidden(size_t bytes, bool among_live)
{
    mf_store(&kept[0], among_live ? mf_alloc(bytes) : NULL);
    uintptr_t hidden = hide(mf_alloc(bytes));
    mf_store(&kept[1], among_live ? mf_alloc(bytes) : NULL);
    return hidden;
}

static volatile char *new_swept(size_t bytes, bool among_live)
{
    uintptr_t hidden = new_hidden(bytes, among_live);
    collect_afresh();
    return unhide(hidden);
}

static void read_swept(void)
{
    (void)new_swept(48, false)[0];
}

static void read_swept_neighbour(void)
{
    (void)new_swept(48, true)[47];
}

static void write_swept_large(void)
{
    new_swept(LARGE, true)[LARGE - 1] = 1;
}

static void copy_from_swept(void)
{
    static void *to[6];
    mf_copy(to, (void *)new_swept(sizeof to, false), sizeof to);
}

static void *make_owners(void *unused)
{
    for (int i = 0; i < 100; i++)
        *(void **)mf_alloc_data(16) = malloc(123);
    return unused;
}

static void leak(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, make_owners, NULL);
    pthread_join(thread, NULL);
    collect_afresh();
}

/* Relaxed, so that it orders the two writes in fact and not in the sanitizer's eyes. */
static atomic_bool written;
static bool by_copy;

static void write_key(struct node *node)
{
    if (by_copy)
        mf_copy(node, &(struct node){.key = 1}, sizeof *node);
    else
        node->key++;
}

/* Allocating and collecting take the runtime's locks, which must not seem to order the writes. */
static void *write_first(void *node)
{
    write_key(node);
    churn(4096);
    mf_collect();
    atomic_store_explicit(&written, true, memory_order_relaxed);
    return NULL;
}

static void race(void)
{
    struct node *node = new_node(0);
    pthread_t thread;
    pthread_create(&thread, NULL, write_first, node);
    while (!atomic_load_explicit(&written, memory_order_relaxed))
        sched_yield();
    mf_collect();
    churn(4096);
    write_key(node);
    pthread_join(thread, NULL);
}

static void race_in_reused_cell(void)
{
    churn(LARGE);
    collect_afresh();
    race();
}

static void race_in_copy(void)
{
    by_copy = true;
    race();
}

int main(int count, char **arguments)
{
#define FAULT(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*commit)(void);
    } faults[] = {FAULT(read_swept),
                  FAULT(read_swept_neighbour),
                  FAULT(write_swept_large),
                  FAULT(copy_from_swept),
                  FAULT(leak),
                  FAULT(race),
                  FAULT(race_in_reused_cell),
                  FAULT(race_in_copy)};
    for (size_t i = 0; count > 1 && i < sizeof faults / sizeof *faults; i++)
        if (strcmp(arguments[1], faults[i].name) == 0)
            faults[i].commit();
    return 0;
}
