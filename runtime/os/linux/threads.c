/* Puts the list of threads together. A struct os_thread is one of glibc's descriptors if its list
 * can be borrowed, and otherwise one of Mayfly's records. */
#include "os/threads.h"

#include "os/linux/extras.h"
#include "os/linux/libc.h"
#include "os/linux/tasks.h"
#include "os/memory.h"
#include "os/modules.h"
#include "os/tracking.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* The kernel keeps other mappings at least this far below the main thread's stack. */
#define STACK_GAP (128 * MIB)

/* Written once, by os_threads_start. */
static enum { UNDECIDED, BORROWED, RECORDED } list;

/* The main thread's stack is no larger than this, as far as anyone has looked. */
static _Atomic size_t main_stack_bytes;

bool extras_are_wanted(void)
{
    const char *setting = secure_getenv("MAYFLY_EXTRAS");
    bool off = setting && strcmp(setting, "0") == 0;
    if (setting && *setting && !off && strcmp(setting, "1") != 0)
        os_die("MAYFLY_EXTRAS=%s: expected 0 or 1", setting);
    return !off;
}

static size_t stack_limit(void)
{
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    os_syscall(SYS_prlimit64, 0, RLIMIT_STACK, 0, (long)&stack, 0, 0);
    return stack.rlim_cur;
}

static void start(void)
{
    os_find_original("sigaction"); /* it explains a static link that lacks the right flags */
    records_start();
    libc_start();
    atomic_store(&main_stack_bytes, MIN(stack_limit(), STACK_GAP));
    glibc_loader_start();
    replay_start();
    list = glibc_threads_start() ? BORROWED : RECORDED;
    if (list == RECORDED)
        tasks_start();
    if (libc_next_thread(pthread_self()) == pthread_self())
        os_tracking_prepare();
#ifndef MAYFLY_STATIC
    dlerror(); /* or the program would read of a symbol that an extra looked for */
#endif
}

void os_threads_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

static struct record *as_record(const struct os_thread *thread)
{
    return (struct record *)thread;
}

static pthread_t handle_of(const struct os_thread *thread)
{
    return list == BORROWED
               ? (pthread_t)thread
               : atomic_load_explicit(&as_record(thread)->handle, memory_order_relaxed);
}

static struct record *needed(struct record *record)
{
    if (!record)
        os_die("no memory is left for the record of a thread");
    return record;
}

static struct record *own_record(void)
{
    return needed(os_own_record || os_make_own_record() ? record_around(os_own_record) : NULL);
}

struct os_thread *os_thread_self(void)
{
    return list == BORROWED ? (struct os_thread *)pthread_self() : (struct os_thread *)own_record();
}

void *os_thread_variable(struct os_thread *thread, void *own)
{
    return variable_of(handle_of(thread), own);
}

/* Pairs with the release in records.c. */
UNSANITIZED static void *record_told_to(pthread_t handle)
{
    return __atomic_load_n((void **)variable_of(handle, &os_own_record), __ATOMIC_ACQUIRE);
}

void *os_thread_record(struct os_thread *thread)
{
    if (list != BORROWED)
        return as_record(thread)->upper;
    void *upper = record_told_to((pthread_t)thread);
    return likely(upper) ? upper
                         : needed(records_adopt((pthread_t)thread, os_thread_id(thread)))->upper;
}

bool os_threads_try_lock(void)
{
    if (!records_try_hold())
        return false;
    if (list == RECORDED) {
        own_record();
        records_tidy();
        libc_learn_modules();
    } else if (!glibc_threads_try_lock()) {
        records_release();
        return false;
    }
    return true;
}

void os_threads_unlock(void)
{
    if (list == BORROWED)
        glibc_threads_unlock();
    records_release();
}

struct os_thread *os_threads_next(struct os_thread *thread)
{
    return list == BORROWED ? (struct os_thread *)glibc_threads_next((pthread_t)thread)
                            : (struct os_thread *)tasks_next(as_record(thread));
}

bool os_threads_changed(void)
{
    return list == BORROWED ? glibc_threads_changed() : records_lost_result();
}

static void prefetch(const char *start, size_t bytes)
{
    for (size_t at = 0; start && at < bytes; at += CACHE_LINE)
        __builtin_prefetch(start + at, 1);
}

/* Each address is found in what the call for the thread before has fetched. */
void os_threads_prefetch_next(struct os_thread *thread, size_t record_bytes, void *own)
{
    if (list == RECORDED) {
        struct record *next = atomic_load_explicit(&as_record(thread)->next, memory_order_relaxed);
        prefetch((const char *)next, offsetof(struct record, upper) + record_bytes);
        prefetch(os_thread_variable(thread, own), 1);
        return;
    }
    pthread_t next = glibc_threads_next((pthread_t)thread);
    if (!next)
        return;
    prefetch(record_told_to(next), record_bytes);
    prefetch(variable_of(next, own), 1);
    if (!(next = glibc_threads_next(next)))
        return;
    glibc_thread_prefetch(next);
    prefetch(variable_of(next, &os_own_record), 1);
}

int os_thread_id(const struct os_thread *thread)
{
    return list == BORROWED ? glibc_thread_id((pthread_t)thread) : tasks_id(as_record(thread));
}

/* Without the borrowed list, its creator holds the argument until a thread has started. */
void **os_thread_argument(struct os_thread *thread)
{
    static void *none;
    return list == BORROWED ? glibc_thread_argument((pthread_t)thread) : &none;
}

void **os_thread_result(struct os_thread *thread)
{
    return list == BORROWED ? libc_result((pthread_t)thread) : &as_record(thread)->result;
}

static const char *page_of(const char *address)
{
    return (const char *)round_down((uintptr_t)address, os_page_bytes());
}

/* The program may have raised its limit. A caller that runs within the known part need not ask. */
static struct os_stack main_stack(void)
{
    const char *end = libc_main_stack_end();
    size_t bytes = atomic_load_explicit(&main_stack_bytes, memory_order_relaxed);
    if ((uintptr_t)end - (uintptr_t)__builtin_frame_address(0) >= bytes) {
        for (const char *low; os_is_mapped(low = page_of(end - bytes - 1)) &&
                              (size_t)(end - low) <= stack_limit();) {
            bytes = (size_t)(end - low);
            atomic_store_explicit(&main_stack_bytes, bytes, memory_order_relaxed);
        }
    }
    return (struct os_stack){end - bytes, end};
}

struct os_stack os_thread_stack(const struct os_thread *thread)
{
    struct os_stack stack = libc_stack(handle_of(thread));
    return stack.high ? stack : main_stack();
}

/* The descriptor of a recorded thread may vanish, unless the thread tells of its end. */
bool os_threads_have_stack_in(const char *start, const char *end)
{
    for (struct os_thread *thread = NULL; (thread = os_threads_next(thread));) {
        if (list == RECORDED && !(os_thread_id(thread) && atomic_load(&as_record(thread)->tells)))
            continue;
        const char *high = libc_stack(handle_of(thread)).high;
        if (high > start && high <= end)
            return true;
    }
    return false;
}

bool os_thread_visit_locals(struct os_thread *thread, bool interrupted, os_range_fn *visit,
                            void *context)
{
    return libc_visit_locals(handle_of(thread), interrupted, visit, context);
}

bool os_threads_need_telling(void)
{
    return list == RECORDED;
}

void os_thread_will_be_made(void)
{
    records_await_release();
}

void os_thread_begins(void)
{
    atomic_store(&own_record()->tells, true);
}

/* Both C libraries store the result before they run the destructors of keys. */
bool os_thread_ends(void)
{
    struct record *own = own_record();
    own->result = *libc_result(pthread_self());
    atomic_store(&own->unjoined, own->result != NULL);
    atomic_store(&own->tells, false);
    records_await_release();
    return record_is_main(own);
}

unsigned os_count_threads(int more)
{
    return list == BORROWED ? glibc_count_threads(more) : 1;
}
