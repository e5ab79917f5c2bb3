/* Scenarios in which the only pointer to an object is in an unusual place. */
#include "scenario.h"

#include "support/nodes.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static _Thread_local void *local;
static pthread_key_t keys[40]; /* the first 32 are in the descriptor, the others in a block */

static void *load_module(void)
{
    void *module = dlopen(MODULE_PATH, RTLD_NOW);
    CHECK(module);
    return module;
}

static NOINLINE void fill_locals(void **module_local)
{
    mf_store(&local, new_treasure(100));
    mf_store(module_local, new_treasure(101));
    for (size_t i = 0; i < COUNT(keys); i++)
        pthread_setspecific(keys[i], new_treasure(i));
}

static void *hold_in_locals(void *module)
{
    static _Thread_local void *own_locals[1];
    void **module_local = module ? (void **)dlsym(module, "module_local") + 1000 : own_locals;
    fill_locals(module_local);
    clear_stack();
    await_cycles(2);
    rest(0.01);
    collect_hard();
    check_treasure(local, 100);
    check_treasure(*module_local, 101);
    for (size_t i = 0; i < COUNT(keys); i++)
        check_treasure(pthread_getspecific(keys[i]), i);
    return NULL;
}

SCENARIO(thread_locals_and_keys)
{
    for (size_t i = 0; i < COUNT(keys); i++)
        CHECK(pthread_key_create(&keys[i], NULL) == 0);
    void *module = is_static() ? NULL : load_module();
    start_collecting();
    pthread_t thread = start_thread(hold_in_locals, module);
    hold_in_locals(module);
    join_thread(thread);
    stop_collecting();
}

static void *return_treasure(void *key)
{
    return new_treasure((uintptr_t)key);
}

static void *exit_with_treasure(void *key)
{
    pthread_exit(new_treasure((uintptr_t)key));
}

SCENARIO(unjoined_results)
{
    pthread_t threads[8];
    for (uintptr_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(i % 2 ? return_treasure : exit_with_treasure, (void *)i);
    rest(0.02);
    collect_hard();
    for (uintptr_t i = 0; i < COUNT(threads); i++)
        check_treasure(join_thread(threads[i]), i);
}

static void *pass_on(void *argument)
{
    return argument;
}

static NOINLINE pthread_t send_treasure(const pthread_attr_t *attributes, uintptr_t key)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, attributes, pass_on, new_treasure(key)) == 0);
    return thread;
}

/* Its calls are bound only now. */
static NOINLINE pthread_t send_treasure_from_module(uintptr_t key)
{
    int (*start)(pthread_t *, void *(*)(void *), void *);
    *(void **)&start = dlsym(load_module(), "module_start_thread");
    pthread_t thread;
    CHECK(start(&thread, pass_on, new_treasure(key)) == 0);
    return thread;
}

SCENARIO(results_of_threads_that_never_call_mayfly)
{
    pthread_t threads[] = {send_treasure(NULL, 0),
                           is_static() ? send_treasure(NULL, 1) : send_treasure_from_module(1)};
    rest(0.02);
    collect_hard();
    for (uintptr_t i = 0; i < COUNT(threads); i++)
        check_treasure(join_thread(threads[i]), i);
}

/* For host.py. */
void *pin_new_treasure(uintptr_t key);
void *pin_new_treasure(uintptr_t key)
{
    void *treasure = new_treasure(key);
    mf_pin(treasure);
    return treasure;
}

/* For host.c. */
void hand_treasure(void **slot);
void hand_treasure(void **slot)
{
    mf_store(slot, new_treasure(1));
}

void check_result(pthread_t thread);
void check_result(pthread_t thread)
{
    rest(0.02);
    collect_hard();
    check_treasure(join_thread(thread), 1);
}

/* glibc keeps nothing of a joined thread that ran on the program's memory. */
SCENARIO(relay_through_short_threads)
{
    pthread_attr_t own_stack;
    pthread_attr_init(&own_stack);
    pthread_attr_setstack(&own_stack, aligned_alloc(64 * KIB, MIB), MIB);
    start_collecting();
    uintptr_t key = 0;
    for (double end = seconds() + 0.4; seconds() < end; key++) {
        pthread_t thread = send_treasure(key % 2 ? &own_stack : NULL, key);
        clear_stack();
        void *treasure = join_thread(thread);
        if (key % 16 < 2)
            await_cycles(0);
        check_treasure(treasure, key);
    }
    stop_collecting();
}

static void *holder;

static void store_in_last_round(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(keys[0], (char *)round + 1);
    else
        mf_store(&((struct node *)holder)->left, new_treasure(1));
}

static void *set_key(void *unused)
{
    pthread_setspecific(keys[0], (void *)1);
    return unused;
}

SCENARIO(first_call_in_last_key_destructor)
{
    CHECK(pthread_key_create(&keys[0], store_in_last_round) == 0);
    holder = new_node(0);
    mf_collect();
    join_thread(start_thread(set_key, NULL));
    for (uint64_t cycles = read_stats().cycles; read_stats().cycles < cycles + 2;)
        churn(MIB);
    check_treasure(((struct node *)holder)->left, 1);
}

static NOINLINE void fill_module(void **global, void **table)
{
    *global = new_treasure(1);
    mf_store(&table[100 * 1000], new_treasure(2));
}

SCENARIO(modules_come_and_go)
{
    skip_unless(!is_static());
    start_collecting();
    for (int i = 0; i < 200; i++) {
        void *module = load_module();
        void **global = dlsym(module, "module_global");
        void **table = dlsym(module, "module_table");
        mf_store((void **)dlsym(module, "module_local"), holder);
        fill_module(global, table);
        clear_stack();
        if (i % 20 == 0)
            await_cycles(2);
        check_treasure(*global, 1);
        check_treasure(table[100 * 1000], 2);
        CHECK(dlclose(module) == 0);
    }
    stop_collecting();
}

static void *guarded_page;
static atomic_bool page_is_being_read;

/* Gives dlclose the time to unmap the page, if nothing keeps it from that. */
static void linger_at_page(int number)
{
    (void)number;
    page_is_being_read = true;
    rest(0.05);
    CHECK(mprotect(guarded_page, 1, PROT_READ | PROT_WRITE) == 0);
}

static void *close_when_read(void *module)
{
    while (!page_is_being_read)
        sched_yield();
    CHECK(dlclose(module) == 0);
    return NULL;
}

SCENARIO(module_closed_while_its_globals_are_read)
{
    skip_unless(!is_static());
    void *module = load_module();
    char *middle = (char *)dlsym(module, "module_table") + 512 * KIB;
    *middle = 1;
    guarded_page = middle - (uintptr_t)middle % (uintptr_t)getpagesize();
    pthread_t closer = start_thread(close_when_read, module);
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = linger_at_page}, NULL) == 0);
    CHECK(mprotect(guarded_page, 1, PROT_NONE) == 0);
    mf_collect();
    CHECK(page_is_being_read);
    join_thread(closer);
}

static NOINLINE void descend(uintptr_t depth)
{
    volatile char frame[64 * KIB];
    frame[0] = 0;
    void *volatile treasure = new_treasure(depth);
    if (depth)
        descend(depth - 1);
    else
        collect_hard(), rest(0.01), await_cycles(2);
    check_treasure(treasure, depth + (uintptr_t)frame[0]);
}

SCENARIO(stack_limit_raised_later)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = MIB;
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    mf_collect();
    start_collecting();
    limit.rlim_cur = limit.rlim_max < 32 * MIB ? limit.rlim_max : 32 * MIB;
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    descend(limit.rlim_cur / 2 / (64 * KIB));
    stop_collecting();
}
