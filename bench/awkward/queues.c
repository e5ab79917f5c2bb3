/* Short linked queues. A node that has left keeps its link, so one stale pointer to it holds every
 * node that was ever added after it. */
#include <semaphore.h>
#include <stdio.h>

#include "awkward.h"

struct node {
    struct node *next;
    uint64_t value;
    char payload[48];
};
TYPE(node_type, struct node, next);

/* Michael and Scott's queue, whose head is the node that left last. To free safely, it is locked.
 */
static struct node *head, *tail;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct node *new_node(uint64_t value)
{
    struct node *node = NEW(node_type);
    node->value = value;
    STORE(&node->next, NULL);
    return node;
}

static __attribute__((noinline)) void open_queue(void)
{
    STORE(&tail, STORE(&head, new_node(0)));
}

static void enqueue(struct node *node)
{
    for (bool linked = false; !linked;) {
        struct node *last = LOAD(&tail), *after = NULL;
        linked = CAS(&last->next, &after, node);
        CAS(&tail, &last, linked ? node : after);
    }
}

/* The caller has enqueued first, so the queue is not empty. */
static uint64_t dequeue(void)
{
    for (;;) {
        struct node *first = LOAD(&head), *last = first, *next = LOAD(&first->next);
        if (LOAD(&tail) == first)
            CAS(&tail, &last, next);
        if (CAS(&head, &first, next)) {
            FREE(first);
            return next->value;
        }
    }
}

static __attribute__((noinline)) uint64_t pass_through(uint64_t value, bool is_shared)
{
    struct node *node = new_node(value);
    if (PEER_FREES && is_shared)
        pthread_mutex_lock(&lock);
    enqueue(node);
    value = dequeue();
    if (PEER_FREES && is_shared)
        pthread_mutex_unlock(&lock);
    return value;
}

/* Which thread gets which value varies, but their sum does not. */
static void pass_many(struct thread *thread, size_t total)
{
    static _Atomic uint64_t sum;
    uint64_t own = 0;
    size_t count = thread->operations = live_share(thread, total);
    start_timing(thread);
    for (size_t i = 0; i < count; i++) {
        own += pass_through(i, thread->count > 1);
        end_operation(thread, i, 32);
    }
    sum += own;
    stop_timing(thread);
    check(thread, sum);
}

void run_lock_free_queue(struct thread *thread)
{
    if (thread->index == 0)
        open_queue();
    pass_many(thread, 4000000);
}

static sem_t has_looked, may_end;

static __attribute__((noinline)) void describe_head(void)
{
    char line[64];
    snprintf(line, sizeof line, "%p", (void *)LOAD(&head));
    __asm__ __volatile__("" : : "r"(line) : "memory");
}

/* The buffer lies over the frames of describe_head, and is not filled while the thread waits. */
static __attribute__((noinline)) void await_request(void)
{
    char buffer[4096];
    sem_post(&has_looked);
    while (sem_wait(&may_end))
        continue;
    __asm__ __volatile__("" : : "r"(buffer) : "memory");
}

static void *look_once(void *unused)
{
    describe_head();
    await_request();
    return unused;
}

void run_stale_buffer(struct thread *thread)
{
    open_queue();
    sem_init(&has_looked, 0, 0);
    sem_init(&may_end, 0, 0);
    pthread_t worker = start_thread(look_once, NULL, 0);
    while (sem_wait(&has_looked))
        continue;
    pass_many(thread, 2000000);
    sem_post(&may_end);
    pthread_join(worker, NULL);
}
