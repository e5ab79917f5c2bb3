/* Records never change places, so a pass can let go of the lock between its pieces. */
#include "weak/links.h"

#include "os/assert.h"
#include "threads/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { FIRST_ROOM = 64, RECORDS_PER_PIECE = 256 };

/* Numbered from 1. */
struct record {
    void **link; /* NULL if the record is free */
    const void *object;
    uint32_t next; /* in its bucket, or among the free */
    enum mf_link_kind kind;
};

static struct {
    pthread_mutex_t lock;
    struct record *records;
    uint32_t *buckets;
    size_t room, used; /* `room` counts buckets too */
    uint32_t free;
    _Atomic size_t count;
    _Atomic uint64_t weak_from; /* the number of a full cycle, or 0 */
} table = {.lock = OS_BRIEF_MUTEX};

/* Guarded by the cycle lock. */
static struct {
    bool weak;
    size_t passed;
    struct mark_buffer marks;
} cycle;

void links_lock(void)
{
    thread_lock(&table.lock);
}

void links_unlock(void)
{
    thread_unlock(&table.lock);
}

size_t links_count(void)
{
    return atomic_load_explicit(&table.count, memory_order_relaxed);
}

/* Where the link's number is, or the 0 that ends its bucket. */
static uint32_t *find(void **link, enum mf_link_kind kind)
{
    static uint32_t none;
    if (!table.room)
        return &none;
    uint64_t hash = (uintptr_t)link * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t *at = &table.buckets[(hash >> 32) * table.room >> 32];
    while (*at && (table.records[*at].link != link || table.records[*at].kind != kind))
        at = &table.records[*at].next;
    return at;
}

static void enter(uint32_t number, struct record record)
{
    table.records[number] = (struct record){record.link, record.object, 0, record.kind};
    *find(record.link, record.kind) = number;
}

static bool is_sound(void)
{
    size_t count = 0;
    for (uint32_t number = 1; number <= table.used; number++) {
        const struct record *record = &table.records[number];
        if (record->link && *find(record->link, record->kind) != number)
            return false;
        count += record->link != NULL;
    }
    return count == links_count();
}

/* No record is free when the table grows. */
static bool grow(void)
{
    size_t room = MAX(2 * table.room, FIRST_ROOM);
    uint32_t *buckets = room <= UINT32_MAX ? calloc(room, sizeof *buckets) : NULL;
    struct record *records = buckets ? realloc(table.records, room * sizeof *records) : NULL;
    if (!records) {
        free(buckets);
        return false;
    }
    free(table.buckets);
    table.records = records;
    table.buckets = buckets;
    table.room = room;
    for (uint32_t number = 1; number <= table.used; number++)
        enter(number, records[number]);
    return true;
}

static int add(struct record record)
{
    thread_enter();
    shade_new_root(&this_thread.marks, (uintptr_t)record.object);
    shade_new_root(&this_thread.marks, (uintptr_t)record.link);
    thread_leave();
    uint32_t number = *find(record.link, record.kind);
    if (number) {
        table.records[number].object = record.object;
        return EEXIST;
    }
    if (!table.free && table.used + 1 >= table.room && !grow())
        return ENOMEM;
    number = table.free ? table.free : (uint32_t)++table.used;
    if (table.free)
        table.free = table.records[number].next;
    enter(number, record);
    atomic_fetch_add_explicit(&table.count, 1, memory_order_relaxed);
    return 0;
}

static int drop(void **link, enum mf_link_kind kind)
{
    uint32_t *at = find(link, kind);
    uint32_t number = *at;
    if (!number)
        return ENOENT;
    *at = table.records[number].next;
    table.records[number] = (struct record){.next = table.free};
    table.free = number;
    atomic_fetch_sub_explicit(&table.count, 1, memory_order_relaxed);
    return 0;
}

int links_add(void **link, const void *object, enum mf_link_kind kind)
{
    links_lock();
    int error = add((struct record){link, object, 0, kind});
    links_unlock();
    return error;
}

int links_remove(void **link, enum mf_link_kind kind)
{
    links_lock();
    int error = drop(link, kind);
    links_unlock();
    return error;
}

int links_move(void **link, void **to, enum mf_link_kind kind)
{
    links_lock();
    uint32_t number = *find(link, kind);
    int error = !number ? ENOENT : link != to && *find(to, kind) ? EEXIST : 0;
    if (!error) {
        const void *object = table.records[number].object;
        drop(link, kind);
        error = add((struct record){to, object, 0, kind});
    }
    links_unlock();
    return error;
}

void links_weaken_from(uint64_t full_cycle)
{
    atomic_store(&table.weak_from, full_cycle);
}

void links_begin_cycle(uint64_t full_cycle, bool always_weak)
{
    uint64_t from = atomic_load(&table.weak_from);
    cycle.weak =
        always_weak || (from && from <= full_cycle && atomic_exchange(&table.weak_from, 0));
}

static bool pass(void (*visit)(struct record, unsigned condemned), uint64_t deadline)
{
    unsigned condemned = condemned_in(marking_word());
    bool over;
    do {
        links_lock();
        for (size_t end = MIN(cycle.passed + RECORDS_PER_PIECE, table.used); cycle.passed < end;)
            if (table.records[++cycle.passed].link)
                visit(table.records[cycle.passed], condemned);
        over = cycle.passed == table.used;
        ASSERT(!over || is_sound());
        links_unlock();
    } while (!over && os_now() < deadline);
    mark_buffer_report(&cycle.marks);
    if (over)
        cycle.passed = 0;
    return over;
}

static void shade_object(struct record record, unsigned condemned)
{
    (void)condemned;
    shade_condemned(&cycle.marks, (uintptr_t)record.object);
}

bool links_shade_some(uint64_t deadline)
{
    return cycle.weak || pass(shade_object, deadline);
}

static void clear_if_dead(struct record record, unsigned condemned)
{
    if (points_to_colour((uintptr_t)record.object, condemned)) {
        __atomic_store_n(record.link, NULL, __ATOMIC_RELAXED);
        drop(record.link, record.kind);
    }
}

static void clear_if_short(struct record record, unsigned condemned)
{
    if (record.kind == MF_SHORT_LINK)
        clear_if_dead(record, condemned);
}

bool links_clear_some(uint64_t deadline)
{
    return !cycle.weak || pass(clear_if_short, deadline);
}

static void finish(struct record record, unsigned condemned)
{
    if (points_to_colour((uintptr_t)record.link, condemned))
        drop(record.link, record.kind);
    else
        clear_if_dead(record, condemned);
}

bool links_finish_some(uint64_t deadline)
{
    return pass(finish, deadline);
}

void links_visit(os_range_fn *visit, void *context)
{
    for (size_t number = 1; !cycle.weak && number <= table.used; number++) {
        const void **object = &table.records[number].object;
        visit((const char *)object, (const char *)(object + 1), context);
    }
}
