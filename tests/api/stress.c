/* More threads than cores pass the only pointers to objects between the heap and their stacks,
 * through thousands of cycles, and must lose none. */
#include "support/nodes.h"
#include "support/pace.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

TestSuite(stress, .timeout = 500);

enum { SLOTS = 64, HELD = 4, LENGTH = 4, MOST_THREADS = 256, STEPS_PER_TURN = 256 };

/* A cycle comes only after megabytes of checked steps, so a slowed build gets few. */
#ifdef TESTS_ARE_SLOWED
enum { CYCLES = SCALED(300) };
#else
enum { CYCLES = 2000 };
#endif

static struct node **slots;
static atomic_bool finished;
static atomic_size_t damaged, checked;

/* Keys count down to a multiple of LENGTH, so a node that is freed and reused shows. */
static struct node *new_chain(uint64_t *random)
{
    uintptr_t base = (next_random(random) >> 8 | 1) * LENGTH;
    struct node *chain = NULL;
    for (uintptr_t i = 0; i < LENGTH; i++) {
        struct node *node = new_node(base + i);
        mf_store(&node->left, chain);
        chain = node;
    }
    return chain;
}

static void check_chain(const struct node *node)
{
    uintptr_t key = node->key;
    size_t length = 0;
    for (; node && mf_base(node) == node && node->key == key; node = node->left, key--)
        length++;
    if (length != LENGTH || node)
        atomic_fetch_add(&damaged, 1);
}

/* Takes the tail off a chain, so that only this stack holds it, and hangs it on a new head. */
static struct node *change_head(struct node *chain, bool may_allocate)
{
    struct node *tail = mf_exchange(&chain->left, NULL);
    struct node *head = may_allocate ? new_node(chain->key) : chain;
    mf_store(&head->left, tail);
    return head;
}

static void *shuffle(void *argument)
{
    uint64_t random = (uintptr_t)argument;
    bool may_allocate = random % 3 != 0;
    struct node *held[HELD];
    for (size_t i = 0; i < HELD; i++)
        held[i] = new_chain(&random);
    for (size_t steps = 0; !atomic_load_explicit(&finished, memory_order_relaxed); steps++) {
        uint64_t choice = next_random(&random);
        struct node **mine = &held[choice % HELD];
        *mine = mf_exchange(&slots[(choice >> 8) % SLOTS], *mine);
        check_chain(*mine);
        *mine = change_head(*mine, may_allocate && choice >> 20 & 1);
        if (may_allocate && (choice >> 24) % 16 == 0)
            *mine = new_chain(&random);
        if (may_allocate)
            churn(256);
        /* Without this, a handshake waits for whole time slices. */
        if (steps % STEPS_PER_TURN == STEPS_PER_TURN - 1) {
            atomic_fetch_add_explicit(&checked, STEPS_PER_TURN, memory_order_relaxed);
            (choice >> 32) % 4 ? sched_yield() : usleep(1);
        }
    }
    return NULL;
}

static void run_until(uint64_t cycles, bool collect)
{
    uint64_t random = 0;
    mf_store(&slots, mf_alloc(SLOTS * sizeof *slots));
    for (size_t i = 0; i < SLOTS; i++)
        mf_store(&slots[i], new_chain(&random));
    pthread_t threads[MOST_THREADS];
    long count = sysconf(_SC_NPROCESSORS_ONLN) + 4;
    count = count < MOST_THREADS ? count : MOST_THREADS;
    for (long i = 0; i < count; i++)
        cr_assert(pthread_create(&threads[i], NULL, shuffle, (void *)(i + 1)) == 0);
    while ((read_stats().cycles < cycles || atomic_load(&checked) <= cycles) &&
           !atomic_load(&damaged))
        collect ? mf_collect() : (void)usleep(1000);
    atomic_store(&finished, true);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < SLOTS; i++)
        check_chain(slots[i]);
    cr_assert(atomic_load(&damaged) == 0);
}

Test(stress, with_default_settings)
{
    run_until(CYCLES, false);
}

Test(stress, with_back_to_back_full_cycles)
{
    run_until(CYCLES, true);
}

Test(stress, with_young_cycles_and_busy_workers)
{
    cr_assert(mf_init(&(struct mf_options){.grey_threshold = 200, .workers = 3}) == 0);
    run_until(CYCLES, false);
    cr_assert(read_stats().full_cycles < CYCLES / 2);
}
