/* A correct program that does what sanitizers and a collector are most likely to disagree about. */
#include "support/nodes.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { THREADS = 4, SLOTS = 16, KEY = 42 };

static atomic_bool finished;
static sem_t ready, resume;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "wrong: %s\n", what);
        abort();
    }
}

static void start_all(pthread_t *threads, void *(*run)(void *))
{
    atomic_store(&finished, false);
    for (uintptr_t i = 0; i < THREADS; i++)
        require(!pthread_create(&threads[i], NULL, run, (void *)i), "pthread_create");
}

static void finish_all(const pthread_t *threads)
{
    atomic_store(&finished, true);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

TEST_HELPER void fill(struct node **nodes)
{
    for (int i = 0; i < SLOTS; i++)
        nodes[i] = new_node(KEY);
}

TEST_HELPER void check(struct node *const *nodes)
{
    for (int i = 0; i < SLOTS; i++)
        require(mf_base(nodes[i]) && nodes[i]->key == KEY, "a local's object was freed");
}

/* The array's address escapes, so AddressSanitizer moves it to a fake frame. */
static void *hold_in_locals(void *number)
{
    struct node *nodes[SLOTS];
    fill(nodes);
    clear_stack();
    sem_post(&ready);
    if ((uintptr_t)number % 2)
        sem_wait(&resume);
    while (!atomic_load(&finished))
        continue;
    check(nodes);
    return NULL;
}

static void locals_are_roots(void)
{
    struct node *nodes[SLOTS];
    pthread_t threads[THREADS];
    fill(nodes);
    start_all(threads, hold_in_locals);
    for (int i = 0; i < THREADS; i++)
        sem_wait(&ready);
    collect_afresh();
    collect_afresh();
    for (int i = 0; i < THREADS / 2; i++)
        sem_post(&resume);
    finish_all(threads);
    check(nodes);
}

static void *pass_on(void *argument)
{
    struct node *node = argument;
    require(mf_base(node) && node->key == KEY, "a thread's argument was freed");
    return new_node(KEY);
}

TEST_HELPER void start_with_new_node(pthread_t *thread)
{
    require(!pthread_create(thread, NULL, pass_on, new_node(KEY)), "pthread_create");
}

static void arguments_and_results_are_roots(void)
{
    for (int round = 0; round < 30; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            start_with_new_node(&threads[i]);
        collect_afresh();
        for (int i = 0; i < THREADS; i++) {
            void *result;
            pthread_join(threads[i], &result);
            require(mf_base(result) && ((struct node *)result)->key == KEY, "a result was freed");
        }
    }
}

struct locked {
    pthread_mutex_t lock;
    int count;
};

/* Threads share nothing here but the memory that they take turns to be given. */
static void *reuse_cells(void *number)
{
    uint64_t random = (uintptr_t)number;
    const struct mf_type *type = mf_type_new("made", 24, (size_t[]){8}, 1);
    void *block = calloc(1, sizeof block);
    while (!atomic_load_explicit(&finished, memory_order_relaxed)) {
        size_t bytes = 1 + next_random(&random) % ((size_t)16 << next_random(&random) % 15);
        char *text = memset(mf_alloc_data(bytes), 'x', bytes);
        require(((char *)mf_realloc(text, 2 * bytes))[2 * bytes - 1] == 0, "a tail is not zero");
        struct locked *locked = mf_alloc_data(sizeof *locked);
        pthread_mutex_lock(&locked->lock);
        locked->count++;
        pthread_mutex_unlock(&locked->lock);
        mf_pin(locked);
        mf_unpin(locked);
        mf_add_roots(block, sizeof block);
        mf_store((void **)block, mf_new(type));
        mf_remove_roots(block);
        churn(1024);
    }
    free(block);
    return NULL;
}

static struct node *slots[SLOTS];

/* Half the threads use the exported functions, whose atomics are not instrumented. */
static void *swap_nodes(void *number)
{
    for (uint64_t random = (uintptr_t)number; !atomic_load(&finished);) {
        struct node **slot = &slots[next_random(&random) % SLOTS];
        struct node *node = (uintptr_t)number % 2 ? mf_exchange(slot, new_node(KEY))
                                                  : (mf_exchange)(slot, new_node(KEY));
        require(!node || node->key++ == KEY, "a shared node changed");
    }
    return NULL;
}

/* Such a thread is nearly always inside the sanitizer's runtime when a handshake's signal lands. */
static void *stay_in_sanitizer(void *unused)
{
    void *module = dlopen("./module.so", RTLD_NOW);
    require(module, "dlopen");
    void **variable = ((void **(*)(void))dlsym(module, "last_variable"))();
    mf_store(variable, new_node(KEY));
    clear_stack();
    for (size_t i = 0; !atomic_load(&finished); i++) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        void *volatile block = malloc(i % 8 ? 100 : 200 * 1024);
        free(block);
    }
    require(mf_base(*variable) && ((struct node *)*variable)->key == KEY,
            "a thread-local's object");
    return unused;
}

static void run_through_cycles(void *(*run)(void *), uint64_t cycles, bool request)
{
    pthread_t threads[THREADS];
    start_all(threads, run);
    for (uint64_t end = read_stats().cycles + cycles; read_stats().cycles < end;)
        request ? mf_collect() : (void)usleep(1000);
    struct mf_census census;
    require(!mf_census_take(&census, MF_ROOTS_ALL), "a census");
    for (size_t i = 1; i < census.live.count; i++)
        require(census.live.at[i - 1] < census.live.at[i], "the census's order");
    mf_census_free(&census);
    finish_all(threads);
}

static struct mf_weak_map *map;
static size_t finalized;

static void count_finalized(void *object, void *unused)
{
    (void)unused;
    finalized += ((struct node *)object)->key == KEY;
}

/* Only the collector orders these writes before the finalizer's read, and before a getter's. */
static void *share_weakly(void *unused)
{
    do {
        struct node *mortal = new_node(0);
        mf_on_finalize(mortal, count_finalized, NULL);
        mortal->key = KEY;
        mf_weak_map_put(map, map, new_node(KEY));
        require(((struct node *)mf_weak_map_get(map, map))->key == KEY, "a weak map's value");
        usleep(100);
    } while (!atomic_load_explicit(&finished, memory_order_relaxed));
    return unused;
}

static void finalizers_and_weak_maps_give_order(void)
{
    mf_store(&map, mf_weak_map_new());
    run_through_cycles(share_weakly, 5, true);
    mf_collect();
    mf_await_finalizers();
    require(finalized > 0, "no finalizer ran");
}

static ucontext_t *contexts;

static void hold_while_suspended(void)
{
    struct node *nodes[SLOTS];
    fill(nodes);
    swapcontext(&contexts[1], &contexts[0]);
    check(nodes);
}

static void a_suspended_fibers_locals_are_roots(void)
{
    contexts = calloc(2, sizeof *contexts);
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = malloc(1 << 18), .ss_size = 1 << 18};
    contexts[1].uc_link = &contexts[0];
    makecontext(&contexts[1], hold_while_suspended, 0);
    swapcontext(&contexts[0], &contexts[1]);
    collect_afresh();
    swapcontext(&contexts[0], &contexts[1]);
}

static void **owners[2];

/* The program ends like this, and the blocks are no leak. */
TEST_HELPER void leave_blocks_in_objects(void)
{
    for (size_t i = 0, bytes = 16; i < 2; i++, bytes <<= 20) {
        mf_store(&owners[i], mf_alloc_data(bytes));
        owners[i][bytes / sizeof(void *) - 1] = malloc(100);
        mf_pin(owners[i]);
    }
}

/* AddressSanitizer warns of any swapcontext, so that has a run of its own. */
int main(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "fiber") == 0) {
        a_suspended_fibers_locals_are_roots();
        return 0;
    }
    sem_init(&ready, 0, 0);
    sem_init(&resume, 0, 0);
    locals_are_roots();
    arguments_and_results_are_roots();
    run_through_cycles(reuse_cells, 6, false);
    run_through_cycles(swap_nodes, 15, true);
    run_through_cycles(stay_in_sanitizer, 15, true);
    finalizers_and_weak_maps_give_order();
    leave_blocks_in_objects();
    clear_stack();
    return 0;
}
