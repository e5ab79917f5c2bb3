/* Reads glibc's thread descriptors. Most offsets come from the tables that it publishes for
 * debuggers (the _thread_db_ symbols); the rest follow from those, and are checked at start-up.
 * The thread list has been in the dynamic loader, where this expects it, since glibc 2.34. */
#include "os/sanitizers.h"
#include "os/threads.h"

#include "os/cpu.h"
#include "os/memory.h"
#include "os/modules.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

extern void *__libc_stack_end;
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int);

struct list {
    struct list *next, *previous;
};

/* The tail of struct rtld_global. */
struct thread_lists {
    struct list used; /* threads on stacks that glibc made */
    struct list user; /* the main thread, and threads on the program's stacks */
    struct list cache;
    size_t cache_bytes;
    uintptr_t in_flight;   /* each change of a list leaves 0 here */
    _Atomic uint32_t lock; /* 0 free, 1 held, 2 held with waiters */
};

/* Three neighbours in a descriptor. The main thread has no block, and its `bytes` is the end of
 * its stack. */
struct stack_block {
    const char *start;
    size_t bytes, guard_bytes;
};

/* An entry of the dynamic thread vector. The one before the first holds the length. */
struct tls_module {
    const char *start;
    void *allocation; /* NULL if the module's variables are in static TLS */
};

enum { KEY_BLOCKS = 32, MOST_TLS_MODULES = 1 << 16, STREAM_TABLE_WORDS = 21 };

/* The kernel keeps other mappings at least this far below the main thread's stack. */
#define STACK_GAP (128 * MIB)

/* Written once, by os_threads_start. */
static struct {
    struct thread_lists *lists;
    pthread_mutex_t *modules_lock;
    _Atomic unsigned *thread_count;
    size_t descriptor_bytes, static_tls_bytes, key_block_bytes;
    size_t list, id, keys, result, argument, stack, tls_modules; /* offsets in a descriptor */
} glibc;

/* The main thread's stack is no larger than this, as far as anyone has looked. */
static _Atomic size_t main_stack_bytes;

#define FIELD(T, thread, offset) ((T *)((uintptr_t)(thread) + (offset)))

static void require(bool holds, const char *what)
{
    if (!holds)
        os_die("cannot find threads in glibc %s (%s): Mayfly needs glibc 2.34 or later, linked "
               "dynamically",
               gnu_get_libc_version(), what);
}

static void *symbol(const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    require(address, name);
    return address;
}

/* A field is described by its size in bits, its number of elements and its offset. */
static size_t offset_of(const char *name)
{
    return ((const uint32_t *)symbol(name))[2];
}

static size_t size_of(const char *name)
{
    return *(const uint32_t *)symbol(name);
}

/* The caller's own descriptor gives the field away: a block has that at its top. */
UNSANITIZED static size_t find_stack_field(void)
{
    uintptr_t self = (uintptr_t)os_thread_self();
    for (size_t at = glibc.argument; at + sizeof(struct stack_block) <= glibc.descriptor_bytes;
         at += sizeof(void *)) {
        const struct stack_block *stack = FIELD(struct stack_block, self, at);
        uintptr_t start = (uintptr_t)stack->start;
        if (start ? start < self && start + stack->bytes - self < 2 * glibc.static_tls_bytes + MIB
                  : stack->bytes == (uintptr_t)__libc_stack_end)
            return at;
    }
    return 0;
}

struct lock_probe {
    pthread_mutex_t *lock;
    unsigned depth;
};

UNSANITIZED static unsigned own_depth(const pthread_mutex_t *lock)
{
    return lock->__data.__owner == gettid() ? lock->__data.__count : 0;
}

static int is_held_deeper(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)module, (void)size;
    const struct lock_probe *probe = context;
    return own_depth(probe->lock) > probe->depth ? 1 : -1;
}

/* It is that one of the loader's recursive locks which dl_iterate_phdr takes. */
UNSANITIZED static pthread_mutex_t *find_modules_lock(char *loader, size_t bytes)
{
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= bytes; at += sizeof(void *)) {
        pthread_mutex_t *lock = FIELD(pthread_mutex_t, loader, at);
        if (lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
            dl_iterate_phdr(is_held_deeper, &(struct lock_probe){lock, own_depth(lock)}) > 0)
            return lock;
    }
    return NULL;
}

static size_t stack_limit(void)
{
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    os_syscall(SYS_prlimit64, 0, RLIMIT_STACK, 0, (long)&stack, 0, 0);
    return stack.rlim_cur;
}

static void learn_layout(void)
{
    char *loader = *(char **)symbol("__nptl_rtld_global");
    size_t used = offset_of("_thread_db_rtld_global__dl_stack_used");
    require(offset_of("_thread_db_rtld_global__dl_stack_user") == used + sizeof(struct list),
            "the order of the lists");
    glibc.lists = (struct thread_lists *)(loader + used);
    glibc.descriptor_bytes = size_of("_thread_db_sizeof_pthread");
    glibc.key_block_bytes = size_of("_thread_db_sizeof_pthread_key_data_level2");
    glibc.list = offset_of("_thread_db_pthread_list");
    glibc.id = offset_of("_thread_db_pthread_tid");
    glibc.keys = offset_of("_thread_db_pthread_specific");
    glibc.result = offset_of("_thread_db_pthread_schedparam_sched_priority") - sizeof(void *);
    glibc.argument = offset_of("_thread_db_pthread_start_routine") + sizeof(void *);
#if defined(__x86_64__)
    glibc.tls_modules = offset_of("_thread_db_pthread_dtvp");
#else
    glibc.tls_modules = glibc.descriptor_bytes; /* the thread pointer's first word */
#endif

    void (*get_static_tls)(size_t *, size_t *);
    *(void **)&get_static_tls = symbol("_dl_get_tls_static_info");
    size_t alignment;
    get_static_tls(&glibc.static_tls_bytes, &alignment);
    glibc.stack = find_stack_field();
    require(glibc.stack, "the stack's bounds");
    glibc.modules_lock = find_modules_lock(loader, used);
    require(glibc.modules_lock, "the lock on modules");
    glibc.thread_count = symbol("__nptl_nthreads");
    atomic_store(&main_stack_bytes, MIN(stack_limit(), STACK_GAP));
}

static void check_layout(void)
{
    require(os_thread_id(os_thread_self()) == gettid(), "the thread's id");
    require(atomic_load_explicit(&glibc.lists->lock, memory_order_relaxed) <= 2, "the lock");
    while (!os_threads_try_lock())
        os_yield();
    struct os_thread *thread = os_threads_next(NULL);
    while (thread && thread != os_thread_self())
        thread = os_threads_next(thread);
    const struct list *cache = &glibc.lists->cache;
    bool cache_fits =
        cache->next->previous == cache && (cache->next == cache) == !glibc.lists->cache_bytes;
    os_threads_unlock();
    require(thread, "the list of threads");
    require(cache_fits, "the cache of stacks");
}

static void start(void)
{
    learn_layout();
    check_layout();
}

void os_threads_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

struct os_thread *os_thread_self(void)
{
    return (struct os_thread *)pthread_self();
}

size_t os_static_tls_bytes(void)
{
    return glibc.static_tls_bytes;
}

bool os_threads_try_lock(void)
{
    uint32_t free = 0;
    return atomic_compare_exchange_strong_explicit(&glibc.lists->lock, &free, 1,
                                                   memory_order_acquire, memory_order_relaxed);
}

void os_threads_unlock(void)
{
    if (atomic_exchange_explicit(&glibc.lists->lock, 0, memory_order_release) > 1)
        os_wake(&glibc.lists->lock, 1);
}

UNSANITIZED struct os_thread *os_threads_next(struct os_thread *thread)
{
    struct list *next =
        (thread ? FIELD(struct list, thread, glibc.list) : &glibc.lists->used)->next;
    if (next == &glibc.lists->used)
        next = glibc.lists->user.next;
    return next == &glibc.lists->user ? NULL : FIELD(struct os_thread, next, -glibc.list);
}

/* Only the child of a fork reads that word, to finish a change that was under way. To it an odd
 * value is an insertion, which it leaves alone when it finds the lists whole. */
UNSANITIZED bool os_threads_changed(void)
{
    uintptr_t seal = (uintptr_t)&glibc | 1;
    bool changed = glibc.lists->in_flight != seal;
    glibc.lists->in_flight = seal;
    return changed;
}

unsigned glibc_uncount_thread(void)
{
    return atomic_fetch_sub(glibc.thread_count, 1) - 1;
}

void glibc_recount_thread(void)
{
    atomic_fetch_add(glibc.thread_count, 1);
}

unsigned glibc_counted_threads(void)
{
    return atomic_load(glibc.thread_count);
}

bool os_modules_try_lock(void)
{
    return pthread_mutex_trylock(glibc.modules_lock) == 0;
}

void os_modules_unlock(void)
{
    pthread_mutex_unlock(glibc.modules_lock);
}

void os_modules_reset_lock(void)
{
    *glibc.modules_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

void os_replace_in_stdio(uintptr_t function, uintptr_t replacement)
{
    uintptr_t *tables[] = {symbol("_IO_file_jumps"), symbol("_IO_wfile_jumps")};
    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++)
        for (size_t i = 0; i < STREAM_TABLE_WORDS; i++)
            if (tables[table][i] == function)
                os_set_relocated_word(&tables[table][i], replacement);
}

int os_thread_id(const struct os_thread *thread)
{
    /* Pairs with the kernel's clearing of the id, which follows the store of the result. */
    int id = atomic_load_explicit(FIELD(_Atomic int, thread, glibc.id), memory_order_acquire);
    /* From glibc 2.43 the kernel clears another word, and an ended main thread keeps its id. This
     * call looks at the right one, and makes no system call. */
    clockid_t clock;
    if (id > 0 && !pthread_getcpuclockid((pthread_t)thread, &clock))
        return id;
    atomic_thread_fence(memory_order_acquire);
    return 0;
}

void os_thread_prefetch(const struct os_thread *thread)
{
    __builtin_prefetch(FIELD(char, thread, glibc.list));
}

void **os_thread_argument(struct os_thread *thread)
{
    return FIELD(void *, thread, glibc.argument);
}

void **os_thread_result(struct os_thread *thread)
{
    return FIELD(void *, thread, glibc.result);
}

/* The program may have raised its limit. A caller that runs within the known part need not ask. */
static struct os_stack main_stack(void)
{
    const char *end = __libc_stack_end;
    size_t bytes = atomic_load_explicit(&main_stack_bytes, memory_order_relaxed);
    if ((uintptr_t)end - (uintptr_t)__builtin_frame_address(0) >= bytes) {
        size_t page = os_page_bytes();
        while (os_is_mapped(end - bytes - page) && bytes + page <= stack_limit())
            atomic_store_explicit(&main_stack_bytes, bytes += page, memory_order_relaxed);
    }
    return (struct os_stack){end - bytes, end};
}

UNSANITIZED struct os_stack os_thread_stack(const struct os_thread *thread)
{
    const struct stack_block *block = FIELD(struct stack_block, thread, glibc.stack);
    if (!block->start)
        return main_stack();
        /* The descriptor and static TLS are at the top of the block. */
#if defined(__x86_64__)
    const char *high = (const char *)thread + glibc.descriptor_bytes - glibc.static_tls_bytes;
#else
    const char *high = (const char *)thread;
#endif
    return (struct os_stack){block->start + block->guard_bytes, high};
}

UNSANITIZED static bool visit_dynamic_tls(struct os_thread *thread, os_range_fn *visit,
                                          void *context)
{
    const struct tls_module *modules = *FIELD(const struct tls_module *, thread, glibc.tls_modules);
    /* realloc leaves a link or a key where the length was. */
    size_t count = (uintptr_t)modules[-1].start;
    if (count > MOST_TLS_MODULES)
        return false;
    for (size_t i = 1; i <= count; i++) {
        char *allocation = modules[i].allocation;
        /* After dlclose, the block is freed before its entry is cleared. */
        if (allocation && os_is_mapped(allocation))
            visit(allocation, allocation + sanitizers_block_bytes(allocation), context);
    }
    return true;
}

UNSANITIZED bool os_thread_visit_locals(struct os_thread *thread, os_range_fn *visit, void *context)
{
    /* The descriptor holds the argument, the result and the first block of key values. */
    const char *end = (const char *)thread + glibc.descriptor_bytes;
#if defined(__x86_64__)
    visit(end - glibc.static_tls_bytes, end, context);
#else
    visit((const char *)thread, end + glibc.static_tls_bytes, context);
#endif
    for (size_t i = 1; i < KEY_BLOCKS; i++) {
        const char *block = FIELD(const char *, thread, glibc.keys)[i];
        if (block)
            visit(block, block + glibc.key_block_bytes, context);
    }
    return visit_dynamic_tls(thread, visit, context);
}

_Static_assert(sizeof(struct os_cleanup) == sizeof(struct _pthread_cleanup_buffer), "one buffer");

void os_cleanup_push(struct os_cleanup *guard, void (*run)(void *))
{
    _pthread_cleanup_push((struct _pthread_cleanup_buffer *)guard, run, NULL);
}

void os_cleanup_pop(struct os_cleanup *guard)
{
    _pthread_cleanup_pop((struct _pthread_cleanup_buffer *)guard, 0);
}
