/* Reads glibc's thread descriptors. Most offsets come from the tables that it publishes for
 * debuggers (the _thread_db_ symbols); the rest follow from those. Start-up checks the stack's
 * bounds and the vector of thread-locals, but takes the offset of the thread's result on trust. */
#include "os/linux/libc.h"

#ifdef __GLIBC__

#include "os/linux/extras.h"
#include "os/memory.h"
#include "os/modules.h"
#include "os/sanitizers.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <sys/single_threaded.h>

extern void *__libc_stack_end;
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int);

/* Three neighbours in a descriptor. The main thread has no block, and its `bytes` is the end of
 * its stack. */
struct stack_block {
    const char *start;
    size_t bytes, guard_bytes;
};

/* An entry of the dynamic thread vector. The one before the first holds the length. */
struct tls_module {
    const char *start;
    char *allocation; /* NULL if the module's variables are in static TLS */
};

enum { KEY_BLOCKS = 32, MOST_TLS_MODULES = 1 << 16 };

#define LARGEST_TLS_ALIGNMENT (2 * MIB)

/* Written once, by libc_start. */
static struct {
    size_t descriptor_bytes, static_tls_bytes, key_block_bytes;
    size_t keys, result, stack, tls_modules; /* offsets in a descriptor */
    uintptr_t first_module;                  /* where its variables are, from the descriptor */
} glibc;

static void require(bool holds, const char *what)
{
    if (!holds)
        os_die("cannot read the threads of glibc %s (%s): Mayfly needs 2.34 or later",
               gnu_get_libc_version(), what);
}

static const uint32_t *required(const void *address, const char *name)
{
    require(address, name);
    return address;
}

#define REQUIRED(name) required(GLIBC_SYMBOL(name), #name)

/* The caller's own descriptor gives the field away: a block has that at its top. */
UNSANITIZED static size_t find_stack_field(void)
{
    uintptr_t self = pthread_self();
    for (size_t at = glibc.result; at + sizeof(struct stack_block) <= glibc.descriptor_bytes;
         at += sizeof(void *)) {
        const struct stack_block *stack = FIELD(struct stack_block, self, at);
        uintptr_t start = (uintptr_t)stack->start;
        if (start ? start < self && start + stack->bytes - self < 2 * glibc.static_tls_bytes + MIB
                  : stack->bytes == (uintptr_t)__libc_stack_end)
            return at;
    }
    return 0;
}

UNSANITIZED static const struct tls_module *vector_of(pthread_t thread)
{
    return *FIELD(const struct tls_module *, thread, glibc.tls_modules);
}

static struct os_stack static_tls_of(pthread_t thread)
{
    const char *end = (const char *)thread + glibc.descriptor_bytes;
#if defined(__x86_64__)
    return (struct os_stack){end - glibc.static_tls_bytes, end};
#else
    return (struct os_stack){(const char *)thread, end + glibc.static_tls_bytes};
#endif
}

UNSANITIZED void libc_start(void)
{
    glibc.descriptor_bytes = *REQUIRED(_thread_db_sizeof_pthread);
    glibc.key_block_bytes = *REQUIRED(_thread_db_sizeof_pthread_key_data_level2);
    glibc.keys = described_offset(REQUIRED(_thread_db_pthread_specific));
    glibc.result =
        described_offset(REQUIRED(_thread_db_pthread_schedparam_sched_priority)) - sizeof(void *);
#if defined(__x86_64__)
    glibc.tls_modules = described_offset(REQUIRED(_thread_db_pthread_dtvp));
#else
    glibc.tls_modules = glibc.descriptor_bytes; /* the thread pointer's first word */
#endif
    void (*get_static_tls)(size_t *, size_t *);
    *(const void **)&get_static_tls = REQUIRED(_dl_get_tls_static_info);
    size_t alignment;
    get_static_tls(&glibc.static_tls_bytes, &alignment);
    glibc.stack = find_stack_field();
    require(glibc.stack, "the stack's bounds");

    struct os_stack tls = static_tls_of(pthread_self());
    const char *first = vector_of(pthread_self())[1].start;
    require(first >= tls.low && first < tls.high, "the vector of thread-locals");
    glibc.first_module = (uintptr_t)first - pthread_self();
}

size_t os_static_tls_bytes(void)
{
    return glibc.static_tls_bytes;
}

const char *libc_main_stack_end(void)
{
    return __libc_stack_end;
}

/* The descriptor and static TLS are at the top of the block. */
UNSANITIZED struct os_stack libc_stack(pthread_t thread)
{
    const struct stack_block *block = FIELD(struct stack_block, thread, glibc.stack);
    if (!block->start)
        return (struct os_stack){NULL, NULL};
    return (struct os_stack){block->start + block->guard_bytes, static_tls_of(thread).low};
}

void **libc_result(pthread_t thread)
{
    return FIELD(void *, thread, glibc.result);
}

void libc_learn_modules(void)
{
}

int os_visit_modules(os_module_fn *visit, void *context)
{
    return dl_iterate_phdr(visit, context);
}

static int call_stop(struct dl_phdr_info *module, size_t size, void *stop)
{
    (void)module, (void)size;
    return (*(bool (**)(void))stop)() ? 1 : -1;
}

/* A callback runs with the loader's lock, so no thread that it stops can have that. */
bool os_stop_clear_of_loader(bool (*stop)(void))
{
    return dl_iterate_phdr(call_stop, &stop) > 0;
}

/* A thread that grows its vector frees the old one before it stores the new one's address. So a
 * signal may find memory there that has been unmapped, or given to another thread. */
UNSANITIZED static bool is_vector(pthread_t thread, const struct tls_module *modules, size_t count)
{
    if (count > MOST_TLS_MODULES || (uintptr_t)modules[-1].start != count ||
        (uintptr_t)modules[1].start != thread + glibc.first_module || modules[1].allocation)
        return false;
    for (size_t i = 2; i <= count; i++)
        if (modules[i].allocation &&
            (uintptr_t)modules[i].start - (uintptr_t)modules[i].allocation > LARGEST_TLS_ALIGNMENT)
            return false;
    return true;
}

/* The thread frees a block before it forgets it. */
static void visit_block(const char *block, size_t bytes, os_range_fn *visit, void *context)
{
    if (os_is_mapped(block + bytes - 1))
        visit(block, block + bytes, context);
}

UNSANITIZED static bool visit_dynamic_tls(pthread_t thread, os_range_fn *visit, void *context)
{
    const struct tls_module *modules = vector_of(thread);
    size_t count = (uintptr_t)modules[-1].start;
    if (!is_vector(thread, modules, count))
        return false;
    for (size_t i = 2; i <= count; i++) {
        char *block = modules[i].allocation;
        if (block && os_is_mapped(block))
            visit_block(block, MAX(sanitizers_block_bytes(block), 1), visit, context);
    }
    return is_vector(thread, modules, count);
}

UNSANITIZED bool libc_visit_locals(pthread_t thread, bool interrupted, os_range_fn *visit,
                                   void *context)
{
    /* This takes in the descriptor, with the argument, the result and the first key values. */
    struct os_stack tls = static_tls_of(thread);
    visit(tls.low, tls.high, context);
    for (size_t i = 1; i < KEY_BLOCKS; i++) {
        const char *block = FIELD(const char *, thread, glibc.keys)[i];
        if (block && os_is_mapped(block))
            visit_block(block, glibc.key_block_bytes, visit, context);
    }
    return (!interrupted || os_is_mapped(vector_of(thread) - 1)) &&
           visit_dynamic_tls(thread, visit, context);
}

pthread_t libc_next_thread(pthread_t thread)
{
    return __libc_single_threaded ? thread : 0;
}

_Static_assert(sizeof(struct os_cleanup) == sizeof(struct _pthread_cleanup_buffer), "one buffer");

void os_cleanup_push(struct os_cleanup *cleanup, void (*run)(void *))
{
    _pthread_cleanup_push((struct _pthread_cleanup_buffer *)cleanup, run, NULL);
}

void os_cleanup_pop(struct os_cleanup *cleanup)
{
    _pthread_cleanup_pop((struct _pthread_cleanup_buffer *)cleanup, 0);
}

/* glibc's longjmp runs and pops the cleanups that it passes. */
void os_cleanup_set_aside(struct os_cleanup *cleanup, struct os_cleanup *place)
{
    (void)cleanup, (void)place;
}

void os_cleanup_put_back(struct os_cleanup *place)
{
    (void)place;
}

#endif
