/* Measures how a collector scales: with markers, with idle threads, and with the size and shape of
 * the heap.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "../workloads/programs.h"

enum { IDLE_THREADS = 1000 };

static void *allocate_and_wait(void *barrier)
{
    unsigned char *volatile held = new_bytes(64, 0);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    FREE(held);
    return NULL;
}

static void run_crowded(struct thread *thread)
{
    pthread_t idle[IDLE_THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, IDLE_THREADS + 1);
    for (size_t i = 0; i < IDLE_THREADS; i++) {
        int error = pthread_create(&idle[i], NULL, allocate_and_wait, &barrier);
        if (error) {
            fprintf(stderr, "cannot start an idle thread: %s\n", strerror(error));
            exit(EXIT_FAILURE);
        }
    }
    pthread_barrier_wait(&barrier);
    run_trees(thread);
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < IDLE_THREADS; i++)
        pthread_join(idle[i], NULL);
}

#if !PEER_FREES

enum { VERTICES = 2000000, CHILDREN = 4, CYCLES = 10 };

struct vertex {
    struct vertex *children[CHILDREN], *other;
    size_t id;
};
TYPE(vertex_type, struct vertex, children, other);

/* A tree, laid out level by level. In a graph each vertex also points to a random one. */
static struct vertex *build_wide(struct thread *thread, bool graph)
{
    size_t count = live_share(thread, VERTICES);
    struct vertex **all = NEW_POINTERS(count);
    for (size_t i = 0; i < count; i++) {
        STORE(&all[i], NEW(vertex_type));
        all[i]->id = i;
        if (i)
            STORE(&all[(i - 1) / CHILDREN]->children[(i - 1) % CHILDREN], all[i]);
    }
    for (size_t i = 0; graph && i < count; i++)
        STORE(&all[i]->other, all[random_below(thread, count)]);
    struct vertex *root = all[0];
    for (size_t i = 0; i < count; i++) /* a stale pointer to it must not shorten the search */
        STORE(&all[i], NULL);
    return root;
}

static void check_wide(struct thread *thread, const struct vertex *vertex)
{
    check(thread, vertex->id + (vertex->other ? vertex->other->id : 0));
    for (size_t i = 0; i < CHILDREN && vertex->children[i]; i++)
        check_wide(thread, vertex->children[i]);
}

/* An operation is a full cycle. */
static void time_cycles(struct thread *thread)
{
    size_t cycles = work_share(thread, CYCLES);
    COLLECT();
    start_timing(thread);
    for (size_t i = 0; i < cycles; i++) {
        COLLECT();
        end_step(thread);
    }
    stop_timing(thread);
}

static void collect_wide(struct thread *thread, bool graph)
{
    struct vertex *root = build_wide(thread, graph);
    time_cycles(thread);
    check_wide(thread, root);
}

static void run_wide_tree(struct thread *thread)
{
    collect_wide(thread, false);
}

static void run_wide_graph(struct thread *thread)
{
    collect_wide(thread, true);
}

enum { RECORDS = 600000, RECORD_WORDS = 18, CELLS = 4000000, MOST_SKIPPED = 12 };

/* Untyped records that hold only numbers, in a shuffled table. */
static void run_records(struct thread *thread)
{
    size_t count = live_share(thread, RECORDS);
    uint64_t **table = NEW_POINTERS(count);
    for (size_t i = 0; i < count; i++) {
        uint64_t *record = NEW_POINTERS(RECORD_WORDS);
        for (size_t word = 0; word < RECORD_WORDS; word++)
            record[word] = i + word;
        size_t place = random_below(thread, i + 1);
        STORE(&table[i], table[place]);
        STORE(&table[place], record);
    }
    time_cycles(thread);
    for (size_t i = 0; i < count; i++)
        check(thread, table[i][RECORD_WORDS - 1]);
}

/* What a filter leaves of a list: its cells lie in order, with uneven gaps. */
static void run_sifted_list(struct thread *thread)
{
    struct vertex *list = NULL;
    for (size_t i = live_share(thread, CELLS); i; i--) {
        struct vertex *cell = NEW(vertex_type);
        cell->id = i;
        STORE(&cell->other, list);
        list = cell;
    }
    for (struct vertex *kept = list; kept; kept = kept->other) {
        for (size_t skipped = random_below(thread, MOST_SKIPPED); skipped && kept->other; skipped--)
            STORE(&kept->other, kept->other->other);
    }
    time_cycles(thread);
    for (; list; list = list->other)
        check(thread, list->id);
}

enum { LIVE_KIB = 1 << 20, REPLACED_KIB = 3 << 20, LINK_BYTES = 128, STEP_KIB = 8 };

struct link {
    struct link *next;
    uint64_t words[LINK_BYTES / sizeof(uint64_t) - 1];
};
TYPE(link_type, struct link, next);

static struct link *new_kib(uint64_t word)
{
    struct link *list = NULL;
    for (size_t i = 0; i < 1024 / LINK_BYTES; i++) {
        struct link *link = NEW(link_type);
        link->words[0] = word + i;
        STORE(&link->next, list);
        list = link;
    }
    return list;
}

/* Keeps 1 GiB alive. An operation replaces a random KiB of it. */
static void run_gibibyte(struct thread *thread)
{
    size_t lists = live_share(thread, LIVE_KIB), replaced = work_share(thread, REPLACED_KIB);
    struct link **table = NEW_POINTERS(lists);
    for (size_t i = 0; i < lists; i++)
        STORE(&table[i], new_kib(i));
    start_timing(thread);
    for (size_t i = 0; i < replaced; i++) {
        size_t slot = random_below(thread, lists);
        STORE(&table[slot], new_kib(i));
        end_operation(thread, i, STEP_KIB);
    }
    stop_timing(thread);
    for (size_t i = 0; i < lists; i++)
        for (const struct link *link = table[i]; link; link = link->next)
            check(thread, link->words[0]);
}

#endif

const struct workload scaling_probes[] = {
    {"startup", "startup", NULL, ANY_THREADS},
    {"idle", "alone", run_trees, ANY_THREADS},
    {"idle", "crowded", run_crowded, ANY_THREADS},
#if !PEER_FREES
    {"markers", "wide-tree", run_wide_tree, ANY_THREADS},
    {"markers", "wide-graph", run_wide_graph, ANY_THREADS},
    {"shapes", "records", run_records, ANY_THREADS},
    {"shapes", "sifted-list", run_sifted_list, ANY_THREADS},
    {"huge", "gibibyte", run_gibibyte, ANY_THREADS},
#endif
    {0},
};
