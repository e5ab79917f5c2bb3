/* MAYFLY_WATCH names the function that misses a barrier, and leaves a correct program as it is. */
#include "verify/reports.h"

#include <pthread.h>
#include <setjmp.h>

TestSuite(aborts, .timeout = 120);
TestSuite(accepts, .timeout = 120);

static struct node *watched_node(void)
{
    setenv("MAYFLY_WATCH", "node", 1);
    return aged(new_node(0));
}

TEST_HELPER void assign_plainly(struct node *parent)
{
    parent->key++;
    mf_store(&parent->left, new_node(1));
    parent->right = new_node(2);
}

ABORTS(an_assignment, "watch: field right of struct node", "    in assign_plainly (")
{
    assign_plainly(watched_node());
    mf_collect();
}

TEST_HELPER void copy_plainly(struct node *parent)
{
    static volatile size_t bytes = sizeof *parent;
    memcpy(parent, &(struct node){.right = new_node(1)}, bytes);
    mf_keep_alive(parent);
}

ABORTS(a_memcpy, "watch: field right of struct node", "called from copy_plainly (")
{
    copy_plainly(watched_node());
    mf_collect();
}

ABORTS(a_write_while_the_object_is_being_marked, "watch: field right of", "    in assign_plainly (")
{
    setenv("MAYFLY_WATCH", "node", 1);
    mf_init(&(struct mf_options){.manual = true});
    mf_collect();
    struct node *parent = new_node(0);
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_current_phase() != MF_MARKING;)
        mf_step();
    assign_plainly(parent);
    mf_pin(parent);
    mf_collect();
}

ABORTS(without_it_the_report_advises_it, "allocated in new_node (", "MAYFLY_WATCH='struct node'")
{
    assign_plainly(aged(new_node(0)));
    mf_collect();
}

enum { THREADS = 3, STORES = 2000 };

static void *store_with_signals_blocked(void *shared)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    struct node *parent = shared;
    for (int i = 0; i < STORES; i++) {
        mf_exchange(&parent->left, new_node(1));
        __atomic_fetch_add(&parent->key, 1, __ATOMIC_RELAXED);
        if (i % 500 == 0)
            mf_collect();
    }
    return NULL;
}

ACCEPTS(threads_that_use_the_barrier)
{
    struct node *parent = watched_node();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, store_with_signals_blocked, parent);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    _exit(parent->key != THREADS * STORES);
}

/* The two halves of mf_store, and between them what another thread may do. */
ACCEPTS(an_object_that_is_shaded_between_a_barrier_and_its_store)
{
    watched_node();
    struct node *parent = new_node(1), *child = new_node(2);
    mf_pointer_barrier_(&parent->left, (uintptr_t)child);
    mf_pin(parent);
    *(struct node *volatile *)&parent->left = child;
    mf_collect();
}

static int by_key(const void *a, const void *b)
{
    return (int)(*(struct node *const *)a)->key - (int)(*(struct node *const *)b)->key;
}

ACCEPTS(sorting_a_grey_array)
{
    enum { COUNT = 8 };
    setenv("MAYFLY_WATCH", "mf_alloc", 1);
    mf_init(&(struct mf_options){.manual = true});
    mf_collect();
    struct node **nodes = mf_alloc(COUNT * sizeof *nodes);
    for (size_t i = 0; i < COUNT; i++)
        mf_store(&nodes[i], new_node(COUNT - i));
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_current_phase() != MF_MARKING;)
        mf_step();
    mf_qsort(nodes, COUNT, sizeof *nodes, by_key);
    _exit(nodes[0]->key != 1);
}

static void count_death(void *object, void *parent)
{
    (void)object;
    __atomic_fetch_add(&((struct node *)parent)->key, 1, __ATOMIC_RELAXED);
}

ACCEPTS(a_finalizer_that_writes)
{
    struct node *parent = watched_node();
    for (int i = 0; i < 10; i++)
        CLEANLY(mf_on_finalize(mf_alloc_data(16), count_death, parent));
    while (!__atomic_load_n(&parent->key, __ATOMIC_RELAXED))
        collect_afresh();
}

static sigjmp_buf after_fault;

static void recover(int number)
{
    siglongjmp(after_fault, number);
}

ACCEPTS(the_program_s_own_faults)
{
    static int *volatile nowhere;
    signal(SIGSEGV, recover);
    volatile struct node *parent = watched_node();
    if (!sigsetjmp(after_fault, true))
        *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
    parent->key = 7;
    _exit(parent->key != 7);
}
