/* The records are in one list, and in a hash table by the kernel's id. That table has a fixed size
 * and links the records themselves, since a signal handler may add to it. */
#include "os/linux/records.h"

#include "os/linux/libc.h"
#include "os/linux/signals.h"
#include "os/memory.h"
#include "os/sanitizers.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { BUCKETS = 256, RECORDS_PER_MAPPING = 64, FEWEST_TO_SWEEP = 32 };

__thread void *os_own_record;

static struct registry {
    _Atomic int process;
    _Atomic uint64_t made;
    _Atomic bool held;
    bool lost_result; /* the holder's */
    /* The lock guards the rest. Its holder has all signals blocked, so it is never stopped. */
    _Atomic uint32_t lock; /* 0 free, 1 taken, 2 taken with waiters */
    struct record *_Atomic first;
    struct record *last, *free, *unused, *unused_end;
    size_t count, count_after_sweep;
    struct record *buckets[BUCKETS];
} registry;

static uint64_t lock(void)
{
    uint64_t mask = change_mask(SIG_SETMASK, UINT64_MAX);
    if (!atomic_compare_exchange_strong(&registry.lock, &(uint32_t){0}, 1))
        while (atomic_exchange(&registry.lock, 2))
            os_wait(&registry.lock, 2, FOREVER);
    sanitizers_take(&registry.lock);
    return mask;
}

static void unlock(uint64_t mask)
{
    sanitizers_give(&registry.lock);
    if (atomic_exchange(&registry.lock, 0) == 2)
        os_wake(&registry.lock, 1);
    change_mask(SIG_SETMASK, mask);
}

bool records_try_hold(void)
{
    return !atomic_exchange(&registry.held, true);
}

void records_release(void)
{
    atomic_store_explicit(&registry.held, false, memory_order_release);
}

void records_await_release(void)
{
    for (unsigned tries = 0; atomic_load(&registry.held); tries++)
        os_back_off(tries);
}

struct record *records_first(void)
{
    return atomic_load(&registry.first);
}

bool record_is_main(const struct record *record)
{
    return atomic_load(&record->id) == atomic_load(&registry.process);
}

bool record_exists(struct record *record)
{
    int id = atomic_load(&record->id);
    if (id && !atomic_load(&record->tells) &&
        os_syscall(SYS_tgkill, atomic_load(&registry.process), id, 0, 0, 0, 0) == -ESRCH)
        atomic_store(&record->id, id = 0);
    return id;
}

static struct record **bucket_of(int id)
{
    return &registry.buckets[(unsigned)id % BUCKETS];
}

static struct record *find(int id)
{
    struct record *record = *bucket_of(id);
    while (record && atomic_load(&record->id) != id)
        record = record->next_in_bucket;
    return record;
}

static void append(struct record *record)
{
    struct record **bucket = bucket_of(atomic_load(&record->id));
    record->next_in_bucket = *bucket;
    *bucket = record;
    atomic_store(&record->next, NULL);
    atomic_store(registry.last ? &registry.last->next : &registry.first, record);
    registry.last = record;
    registry.count++;
}

/* A join that nobody told of shows when the descriptor is unmapped or reused, which may happen at
 * any moment. So the kernel makes the comparison, in a call that wakes and moves no waiter. */
static bool awaits_join(struct record *record)
{
    if (!atomic_load(&record->unjoined))
        return false;
    long word = (long)libc_result(atomic_load(&record->handle));
    long compared = os_syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word,
                               (int32_t)(uintptr_t)record->result);
    return compared != -EFAULT && compared != -EAGAIN;
}

static bool is_needed(struct record *record)
{
    return atomic_load(&record->id) || awaits_join(record);
}

UNSANITIZED static void empty(void *start, size_t bytes)
{
    for (volatile uintptr_t *word = start; bytes; bytes -= sizeof *word)
        *word++ = 0;
}

/* With the lock taken and the list held. */
static void drop_needless(void)
{
    struct record *record = records_first();
    atomic_store(&registry.first, registry.last = NULL);
    registry.count = 0;
    empty(registry.buckets, sizeof registry.buckets);
    for (struct record *next; record; record = next) {
        next = atomic_load(&record->next);
        if (is_needed(record)) {
            append(record);
            continue;
        }
        registry.lost_result |= record->result != NULL;
        /* ThreadSanitizer cannot see that the end of one owner comes before the next. */
        if (!RUNTIME_IS_RACE_CHECKED) {
            record->next_in_bucket = registry.free;
            registry.free = record;
        }
    }
}

/* Only once the records have doubled, so that each thread pays for two questions to the kernel. */
static void sweep_if_due(void)
{
    if (registry.count < 2 * registry.count_after_sweep + FEWEST_TO_SWEEP)
        return;
    for (struct record *record = records_first(); record; record = atomic_load(&record->next))
        record_exists(record);
    drop_needless();
    registry.count_after_sweep = registry.count;
}

void records_tidy(void)
{
    struct record *record = records_first();
    while (record && is_needed(record))
        record = atomic_load(&record->next);
    if (!record)
        return;
    uint64_t mask = lock();
    drop_needless();
    unlock(mask);
}

bool records_lost_result(void)
{
    bool lost = registry.lost_result;
    registry.lost_result = false;
    return lost;
}

/* A sanitizer's mmap is not safe in a signal handler. */
static struct record *take_unused(void)
{
    if (registry.unused == registry.unused_end) {
        long start = os_syscall(SYS_mmap, 0, RECORDS_PER_MAPPING * sizeof(struct record),
                                PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start < 0)
            return NULL;
        os_mark_as_own((void *)start, RECORDS_PER_MAPPING * sizeof(struct record));
        registry.unused = (struct record *)start;
        registry.unused_end = registry.unused + RECORDS_PER_MAPPING;
    }
    return registry.unused++;
}

static struct record *add(int id)
{
    struct record *record = registry.free;
    if (record) {
        registry.free = record->next_in_bucket;
        empty(record, sizeof *record);
    } else if (!(record = take_unused())) {
        return NULL;
    }
    record->number = atomic_fetch_add(&registry.made, 1);
    atomic_store(&record->id, id);
    append(record);
    return record;
}

struct record *records_expect(int id)
{
    uint64_t mask = lock();
    struct record *record = find(id);
    if (!record)
        record = add(id);
    unlock(mask);
    return record;
}

UNSANITIZED static struct record *adopt(pthread_t handle, int id)
{
    void **own = variable_of(handle, &os_own_record);
    if (*own)
        return record_around(*own);
    struct record *record = id ? find(id) : NULL;
    /* An earlier thread had the same id. */
    if (record && (atomic_load(&record->handle) || atomic_load(&record->foreign))) {
        atomic_store(&record->id, 0);
        record = NULL;
    }
    if (!record && !(record = add(id)))
        return NULL;
    atomic_store(&record->handle, handle);
    __atomic_store_n(own, record->upper, __ATOMIC_RELEASE);
    return record;
}

struct record *records_adopt(pthread_t handle, int id)
{
    uint64_t mask = lock();
    if (records_try_hold()) {
        sweep_if_due();
        records_release();
    }
    struct record *record = adopt(handle, id);
    unlock(mask);
    return record;
}

void *os_make_own_record(void)
{
    int process = (int)os_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0);
    int known = 0;
    /* The child of vfork has its parent's thread-locals, and another id. */
    if (!atomic_compare_exchange_strong(&registry.process, &known, process) && known != process)
        return NULL;
    records_adopt(pthread_self(), (int)os_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0));
    return os_own_record;
}

uint64_t os_thread_will_be_joined(void)
{
    return atomic_load(&registry.made);
}

/* A new thread may have the handle already, and may even have ended. */
void os_thread_was_joined(pthread_t handle, uint64_t known)
{
    uint64_t mask = lock();
    for (struct record *record = records_first(); record; record = atomic_load(&record->next))
        if (atomic_load(&record->handle) == handle && record->number < known)
            atomic_store(&record->unjoined, false);
    unlock(mask);
}

/* Another thread may have been in the midst of any change, so nothing is reused. */
static void keep_only_own(void)
{
    empty(&registry, sizeof registry);
    atomic_store(&registry.process, (int)os_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0));
    if (!os_own_record)
        return;
    struct record *own = record_around(os_own_record);
    atomic_store(&own->id, atomic_load(&registry.process));
    append(own);
}

void records_start(void)
{
    /* A constructor that ran before this one may have forked. */
    if (!os_make_own_record())
        keep_only_own();
    pthread_atfork(NULL, NULL, keep_only_own);
}
