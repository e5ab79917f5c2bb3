/* An extra: borrows glibc's own list of threads, with its lock, and its count of them. The list has
 * every thread from before its start until it is joined, and needs no system call and no /proc. */
#include "os/cpu.h"
#include "os/linux/extras.h"
#include "os/linux/libc.h"

#include <unistd.h>

struct list {
    struct list *next, *previous;
};

/* Written once, by glibc_threads_start. */
static struct {
    struct list *used; /* threads on stacks that glibc made */
    struct list *user; /* the main thread, and threads on the program's stacks */
    struct list *cache;
    size_t *cache_bytes;
    uintptr_t *in_flight;   /* all changes of a list but one leave 0 here */
    _Atomic uint32_t *lock; /* 0 free, 1 held, 2 held with waiters */
    _Atomic unsigned *count;
    size_t list, id, argument; /* offsets in a descriptor */
} glibc;

#ifdef MAYFLY_STATIC
static bool find_lists(void)
{
    return (glibc.used = GLIBC_SYMBOL(_dl_stack_used)) &&
           (glibc.user = GLIBC_SYMBOL(_dl_stack_user)) &&
           (glibc.cache = GLIBC_SYMBOL(_dl_stack_cache)) &&
           (glibc.cache_bytes = GLIBC_SYMBOL(_dl_stack_cache_actsize)) &&
           (glibc.in_flight = GLIBC_SYMBOL(_dl_in_flight_stack)) &&
           (glibc.lock = GLIBC_SYMBOL(_dl_stack_cache_lock));
}
#else
/* They are the tail of the dynamic loader's variables, in this order. */
static bool find_lists(void)
{
    char **loader = GLIBC_SYMBOL(__nptl_rtld_global);
    size_t used = described_offset(GLIBC_SYMBOL(_thread_db_rtld_global__dl_stack_used));
    size_t user = described_offset(GLIBC_SYMBOL(_thread_db_rtld_global__dl_stack_user));
    if (!loader || user != used + sizeof(struct list))
        return false;
    glibc.used = FIELD(struct list, *loader, used);
    glibc.user = glibc.used + 1;
    glibc.cache = glibc.user + 1;
    glibc.cache_bytes = (size_t *)(glibc.cache + 1);
    glibc.in_flight = (uintptr_t *)(glibc.cache_bytes + 1);
    glibc.lock = (_Atomic uint32_t *)(glibc.in_flight + 1);
    return true;
}
#endif

static bool learn_layout(void)
{
    size_t function = described_offset(GLIBC_SYMBOL(_thread_db_pthread_start_routine));
    glibc.argument = function + sizeof(void *);
    glibc.list = described_offset(GLIBC_SYMBOL(_thread_db_pthread_list));
    glibc.id = described_offset(GLIBC_SYMBOL(_thread_db_pthread_tid));
    glibc.count = GLIBC_SYMBOL(__nptl_nthreads);
    return function && glibc.list && glibc.id && glibc.count && find_lists();
}

/* A word that stays taken for seconds is no lock. */
static bool takes_lock(void)
{
    for (uint64_t end = os_now() + 5 * SECOND; atomic_load(glibc.lock) <= 2 && os_now() < end;) {
        if (glibc_threads_try_lock())
            return true;
        os_sleep(100 * MICROSECOND);
    }
    return false;
}

bool glibc_threads_start(void)
{
    if (!extras_are_wanted() || !learn_layout() || glibc_thread_id(pthread_self()) != gettid() ||
        !takes_lock())
        return false;
    pthread_t thread = glibc_threads_next(0);
    while (thread && thread != pthread_self())
        thread = glibc_threads_next(thread);
    bool cache_fits = (glibc.cache->next == glibc.cache) == !*glibc.cache_bytes &&
                      glibc.cache->next->previous == glibc.cache;
    glibc_threads_unlock();
    return thread && cache_fits;
}

bool glibc_threads_try_lock(void)
{
    uint32_t free = 0;
    return atomic_compare_exchange_strong_explicit(glibc.lock, &free, 1, memory_order_acquire,
                                                   memory_order_relaxed);
}

void glibc_threads_unlock(void)
{
    if (atomic_exchange_explicit(glibc.lock, 0, memory_order_release) > 1)
        os_wake(glibc.lock, 1);
}

UNSANITIZED pthread_t glibc_threads_next(pthread_t thread)
{
    struct list *next = (thread ? FIELD(struct list, thread, glibc.list) : glibc.used)->next;
    if (next == glibc.used)
        next = glibc.user->next;
    return next == glibc.user ? 0 : (pthread_t)((uintptr_t)next - glibc.list);
}

/* Only the child of a fork reads that word, to finish a change that was under way. To it an odd
 * value is an insertion, which it leaves alone when it finds the lists whole. A thread on a stack
 * of the program's is added without a change of the word, at the head of its list. */
UNSANITIZED bool glibc_threads_changed(void)
{
    static const struct list *newest_user;
    uintptr_t seal = (uintptr_t)&glibc | 1;
    bool changed = *glibc.in_flight != seal || glibc.user->next != newest_user;
    *glibc.in_flight = seal;
    newest_user = glibc.user->next;
    return changed;
}

void glibc_thread_prefetch(pthread_t thread)
{
    __builtin_prefetch(FIELD(char, thread, glibc.list));
}

/* ThreadSanitizer counts a thread's start as a write to its descriptor. */
UNSANITIZED int glibc_thread_id(pthread_t thread)
{
    /* Pairs with the kernel's clearing of the id, which follows the store of the result. */
    int id = atomic_load_explicit(FIELD(_Atomic int, thread, glibc.id), memory_order_acquire);
    /* From glibc 2.43 the kernel clears another word, and an ended main thread keeps its id. This
     * call looks at the right one, and makes no system call. */
    clockid_t clock;
    if (id > 0 && !pthread_getcpuclockid(thread, &clock))
        return id;
    atomic_thread_fence(memory_order_acquire);
    return 0;
}

void **glibc_thread_argument(pthread_t thread)
{
    return FIELD(void *, thread, glibc.argument);
}

unsigned glibc_count_threads(int more)
{
    return atomic_fetch_add(glibc.count, (unsigned)more) + (unsigned)more;
}
