/* Keeps the records of stacks, and passes them between threads and the collector. */
#include "fibers/fiber.h"

#include "os/memory.h"
#include "os/sanitizers.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Each shelf of records is twice the last, so that none ever moves. */
enum { FIRST_SHELF_LOG = 6, SHELVES = 32 - FIRST_SHELF_LOG };

_Atomic size_t fibers_made;

static struct {
    pthread_mutex_t lock; /* guards all but `listed`; nobody waits for it while busy */
    void *index;          /* by `low` */
    struct mf_stack *free;
    struct mf_stack *shelves[SHELVES];
    bool may_be_weak; /* fixed once the collector has started */
    _Alignas(CACHE_LINE) struct mf_stack *_Atomic listed;
} fibers = {.lock = OS_BRIEF_MUTEX};

static pthread_key_t exit_key;

void fibers_lock(void)
{
    thread_lock(&fibers.lock);
}

void fibers_unlock(void)
{
    thread_unlock(&fibers.lock);
}

static unsigned shelf_of(size_t number)
{
    return 63 - (unsigned)__builtin_clzl((number >> FIRST_SHELF_LOG) + 1);
}

struct mf_stack *fiber_numbered(size_t number)
{
    unsigned shelf = shelf_of(number);
    return &fibers.shelves[shelf][number - ((((size_t)1 << shelf) - 1) << FIRST_SHELF_LOG)];
}

static struct mf_stack *new_record(void)
{
    struct mf_stack *fiber = fibers.free;
    if (fiber) {
        fibers.free = fiber->next_free;
        return fiber;
    }
    size_t number = fibers_count();
    unsigned shelf = shelf_of(number);
    if (shelf < SHELVES && !fibers.shelves[shelf])
        fibers.shelves[shelf] = os_map(sizeof *fiber << (shelf + FIRST_SHELF_LOG));
    if (shelf == SHELVES || !fibers.shelves[shelf])
        return NULL;
    fiber = fiber_numbered(number);
    fiber->number = (uint32_t)number;
    atomic_store_explicit(&fibers_made, number + 1, memory_order_release);
    return fiber;
}

static void free_record(struct mf_stack *fiber)
{
    atomic_store(&fiber->state, FIBER_FREE);
    fiber->low = fiber->high = NULL;
    fibers_lock();
    fiber->next_free = fibers.free;
    fibers.free = fiber;
    fibers_unlock();
}

void fiber_list(struct mf_stack *fiber)
{
    if (atomic_load(&fiber->listed) || atomic_exchange(&fiber->listed, true))
        return;
    fiber->next_listed = atomic_load(&fibers.listed);
    while (!atomic_compare_exchange_weak(&fibers.listed, &fiber->next_listed, fiber))
        continue;
}

struct mf_stack *fibers_take_listed(void)
{
    return atomic_exchange(&fibers.listed, NULL);
}

static enum fiber_state change_state(struct mf_stack *fiber, uint32_t from, uint32_t to)
{
    atomic_compare_exchange_strong(&fiber->state, &from, to);
    return from;
}

enum fiber_state fiber_try_hold(struct mf_stack *fiber)
{
    return change_state(fiber, FIBER_SUSPENDED, FIBER_HELD);
}

void fiber_let_go(struct mf_stack *fiber)
{
    atomic_store_explicit(&fiber->state, FIBER_SUSPENDED, memory_order_release);
}

static enum fiber_state hold_when_free(struct mf_stack *fiber)
{
    enum fiber_state state;
    for (unsigned tries = 0; (state = fiber_try_hold(fiber)) == FIBER_HELD; tries++)
        tries < 1000 ? os_relax() : os_back_off(tries - 1000);
    return state;
}

void fiber_visit(const struct mf_stack *fiber, os_range_fn *visit, void *context)
{
    /* The stack may be a collected object. */
    visit((const char *)&fiber->low, (const char *)(&fiber->low + 1), context);
    visit(fiber->pointer, fiber->high, context);
    void *fake_stack = atomic_load_explicit(&fiber->fake_stack, memory_order_relaxed);
    if (unlikely(fake_stack))
        sanitizers_visit_fake_frames(fiber->pointer, fiber->high,
                                     &(struct fake_frames){fake_stack, visit, context});
}

/* A search that leaves in `below` the last record that begins at or under its key. */
struct search {
    struct mf_stack key;
    struct mf_stack *below;
};

static int compare_lows(const void *a, const void *b)
{
    const char *first = ((const struct mf_stack *)a)->low;
    const char *second = ((const struct mf_stack *)b)->low;
    return (first > second) - (first < second);
}

static int compare_and_note(const void *search, const void *fiber)
{
    int order = compare_lows(search, fiber);
    if (order >= 0)
        ((struct search *)search)->below = (struct mf_stack *)fiber;
    return order;
}

struct mf_stack *fiber_find(const char *pointer)
{
    struct search search = {.key.low = pointer + 1};
    struct mf_stack *found;
    fibers_lock();
    /* The nearest may be a stack inside the one that is sought. */
    for (unsigned tries = 0; (found = search.below) ? !fiber_holds(found, pointer) : !tries;
         tries++) {
        search = (struct search){.key.low = found ? found->low - 1 : pointer};
        tfind(&search, &fibers.index, compare_and_note);
    }
    fibers_unlock();
    return found;
}

void fiber_remove(const char *low)
{
    fibers_lock();
    struct mf_stack **entry = tfind(&(struct mf_stack){.low = low}, &fibers.index, compare_lows);
    struct mf_stack *fiber = entry ? *entry : NULL;
    if (fiber)
        tdelete(fiber, &fibers.index, compare_lows);
    fibers_unlock();
    while (fiber && hold_when_free(fiber) != FIBER_SUSPENDED)
        if (change_state(fiber, FIBER_RUNNING, FIBER_REMOVED) == FIBER_RUNNING)
            return;
    if (fiber)
        free_record(fiber);
}

static struct mf_stack *add(struct os_stack stack, const char *pointer, enum fiber_state state,
                            bool is_weak)
{
    fiber_remove(stack.low);
    fibers_lock();
    struct mf_stack *fiber = new_record();
    if (fiber)
        fiber->low = stack.low;
    bool indexed = fiber && tsearch(fiber, &fibers.index, compare_lows);
    fibers_unlock();
    if (!indexed) {
        if (fiber)
            free_record(fiber);
        return NULL;
    }
    fiber->high = stack.high;
    fiber->pointer = pointer;
    fiber->clean_for = 0;
    fiber->all_black = false;
    fiber->is_weak = is_weak;
    atomic_store(&fiber->fake_stack, NULL);
    atomic_store(&fiber->state, state);
    fiber_list(fiber);
    return fiber;
}

struct mf_stack *fiber_add(const char *low, const char *high, const char *pointer, bool is_weak)
{
    return add((struct os_stack){low, high}, pointer, FIBER_SUSPENDED, is_weak);
}

void fibers_allow_weak(void)
{
    fibers.may_be_weak = true;
}

/* Boehm's calls allocate with these two layouts. Programs written for his collector drop a
 * coroutine with no call, and expect its stack to be collected. */
bool fiber_should_be_weak(const char *low)
{
    size_t object = heap_object_of((uintptr_t)low);
    const struct layout *layout = object ? heap_span_at(object)->class->layout : NULL;
    return (layout == &layout_any || layout == &layout_raw) && fibers.may_be_weak;
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    struct fibers_of_thread own = thread_fibers;
    thread_fibers = (struct fibers_of_thread){0};
    if (own.current && own.current != own.own) {
        if (atomic_load(&own.current->state) == FIBER_RUNNING)
            fiber_remove(own.current->low);
        free_record(own.current);
    }
    if (own.own)
        fiber_remove(own.own->low);
    if (own.own && own.own == own.current)
        free_record(own.own);
    for (size_t i = 0; sanitizers_fake_stack() && i < fibers_count(); i++)
        atomic_compare_exchange_strong(&fiber_numbered(i)->fake_stack,
                                       &(void *){sanitizers_fake_stack()}, NULL);
}

static void start(void)
{
    os_threads_start();
    if (pthread_key_create(&exit_key, on_thread_exit))
        os_die("cannot switch stacks: the program has used up all pthread keys");
}

static NOINLINE struct mf_stack *find_current(const char *here)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    struct os_stack own = os_thread_stack(os_thread_self());
    bool inside = here >= own.low && here < own.high;
    /* The main thread's stack has grown, into addresses where no other can be. */
    if (inside && thread_fibers.own && here < thread_fibers.own->low &&
        thread_fibers.current == thread_fibers.own) {
        fibers_lock();
        thread_fibers.own->low = own.low;
        fibers_unlock();
    }
    if (thread_fibers.own || !inside)
        return fiber_find(here);
    pthread_setspecific(exit_key, &exit_key);
    if (!(thread_fibers.own = add(own, own.high, FIBER_RUNNING, false)))
        os_die("cannot switch stacks: no memory to record the thread's own");
    return thread_fibers.current = thread_fibers.own;
}

struct mf_stack *fiber_current(void)
{
    const char *here = __builtin_frame_address(0);
    return likely(fiber_holds(thread_fibers.current, here)) ? thread_fibers.current
                                                            : find_current(here);
}

/* Returns false if the stack has been removed. The change of state comes before the look at
 * `listed`, and the collector clears that before it looks at the state. */
static bool suspend(struct mf_stack *fiber, const char *pointer, uint32_t ticket)
{
    fiber->pointer = pointer;
    fiber->clean_for = ticket;
    fiber->all_black = false;
    atomic_store_explicit(&fiber->fake_stack, sanitizers_fake_stack(), memory_order_relaxed);
    if (change_state(fiber, FIBER_RUNNING, FIBER_SUSPENDED) == FIBER_REMOVED)
        return false;
    fiber_list(fiber);
    return true;
}

/* It stays held during the scan, so that marking cannot end meanwhile. */
static void resume(struct mf_stack *fiber, uint32_t ticket)
{
    if (hold_when_free(fiber) != FIBER_SUSPENDED)
        return;
    unsigned word = marking_word();
    if (!(word & MARKING_DONE) && fiber->clean_for != ticket &&
        (!fiber->all_black || condemned_in(word) & ANY_BLACK)) {
        struct mark_buffer marks = {0};
        fiber_visit(fiber, shade_stack, &marks);
        mark_buffer_report(&marks);
    }
    atomic_store_explicit(&fiber->state, FIBER_RUNNING, memory_order_release);
}

NOINLINE void fiber_depart(struct mf_stack *to)
{
    struct mf_stack *from = fiber_current();
    if (from == to)
        return;
    thread_unpark();
    thread_set_busy(true);
    uint32_t ticket = atomic_load_explicit(&this_thread.answered, memory_order_relaxed);
    thread_fibers.left = from ? (struct os_stack){from->low, from->high} : thread_fibers.left;
    bool removed = from && !suspend(from, __builtin_frame_address(0), ticket);
    if (to)
        resume(to, ticket);
    thread_fibers.current = to;
    thread_set_busy(false);
    if (removed)
        free_record(from);
    thread_deliver_signals();
}

/* Not inlined, since the caller may now be on another thread. */
NOINLINE void fiber_arrive(void)
{
    thread_fibers.left.high = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    thread_fibers.left.low = NULL;
}

/* The other threads are gone, perhaps in the midst of a switch. The next cycle is full. */
void fibers_forget_after_fork(void)
{
    atomic_store(&fibers.listed, NULL);
    for (size_t i = 0; i < fibers_count(); i++) {
        struct mf_stack *fiber = fiber_numbered(i);
        if (atomic_load(&fiber->listed))
            atomic_store(&fiber->listed, false);
        if (atomic_load(&fiber->state) == FIBER_HELD)
            fiber_let_go(fiber);
    }
}
