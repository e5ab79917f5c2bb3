/* A link is an entry of a table. Its key is its address plus its kind, and its value its object. */
#include "weak/links.h"

#include "heap/table.h"
#include "os/assert.h"
#include "os/memory.h"
#include "threads/thread.h"

#include <errno.h>
#include <pthread.h>

enum { LINKS_PER_PIECE = 256 };

static struct {
    pthread_mutex_t lock; /* guards the table */
    struct table table;
    _Atomic size_t count;
    _Atomic uint64_t weak_from; /* the number of a full cycle, or 0 */
} links = {.lock = OS_BRIEF_MUTEX};

/* Guarded by the cycle lock. */
static struct {
    bool weak;
    size_t passed;
    struct mark_buffer marks;
} cycle;

void links_lock(void)
{
    thread_lock(&links.lock);
}

void links_unlock(void)
{
    thread_unlock(&links.lock);
}

size_t links_count(void)
{
    return atomic_load_explicit(&links.count, memory_order_relaxed);
}

static uintptr_t key_of(void **link, enum mf_link_kind kind)
{
    return (uintptr_t)link + kind;
}

static void publish_count(void)
{
    atomic_store_explicit(&links.count, links.table.count, memory_order_relaxed);
}

static int add(uintptr_t key, uintptr_t object)
{
    thread_enter();
    shade_new_root(&this_thread.marks, object);
    shade_new_root(&this_thread.marks, key);
    thread_leave();
    struct table_entry *link = table_find(&links.table, key);
    if (link) {
        link->value = object;
        return EEXIST;
    }
    if (!table_add(&links.table, key, object))
        return ENOMEM;
    publish_count();
    return 0;
}

static void drop(struct table_entry *link)
{
    table_remove(&links.table, link);
    publish_count();
}

/* NULL if there is no such link. An address that is not aligned must not pass for another kind. */
static struct table_entry *find(void **link, enum mf_link_kind kind)
{
    return (uintptr_t)link % WORD ? NULL : table_find(&links.table, key_of(link, kind));
}

int links_add(void **link, const void *object, enum mf_link_kind kind)
{
    links_lock();
    int error = add(key_of(link, kind), (uintptr_t)object);
    links_unlock();
    return error;
}

int links_remove(void **link, enum mf_link_kind kind)
{
    links_lock();
    struct table_entry *found = find(link, kind);
    if (found)
        drop(found);
    links_unlock();
    return found ? 0 : ENOENT;
}

int links_move(void **link, void **to, enum mf_link_kind kind)
{
    links_lock();
    struct table_entry *found = find(link, kind);
    int error = !found ? ENOENT : link != to && find(to, kind) ? EEXIST : 0;
    if (!error) {
        uintptr_t object = found->value;
        drop(found);
        error = add(key_of(to, kind), object);
    }
    links_unlock();
    return error;
}

void links_weaken_from(uint64_t full_cycle)
{
    atomic_store(&links.weak_from, full_cycle);
}

void links_begin_cycle(uint64_t full_cycle, bool always_weak)
{
    uint64_t from = atomic_load(&links.weak_from);
    cycle.weak =
        always_weak || (from && from <= full_cycle && atomic_exchange(&links.weak_from, 0));
}

/* It lets go of the lock between its pieces. */
static bool pass(void (*visit)(struct table_entry *link), uint64_t deadline)
{
    bool over;
    do {
        links_lock();
        size_t last = links.table.entries.count;
        for (size_t end = MIN(cycle.passed + LINKS_PER_PIECE, last); cycle.passed < end;) {
            struct table_entry *link = table_numbered(&links.table, ++cycle.passed);
            if (link->in_use)
                visit(link);
        }
        over = cycle.passed == last;
        ASSERT(!over || table_is_sound(&links.table));
        links_unlock();
    } while (!over && os_now() < deadline);
    mark_buffer_report(&cycle.marks);
    if (over)
        cycle.passed = 0;
    return over;
}

static void shade_object(struct table_entry *link)
{
    shade_condemned(&cycle.marks, link->value);
}

bool links_shade_some(uint64_t deadline)
{
    return cycle.weak || pass(shade_object, deadline);
}

static bool is_dead(uintptr_t word)
{
    return points_to_colour(word, condemned_in(marking_word()));
}

static void clear_if_dead(struct table_entry *link)
{
    if (is_dead(link->value)) {
        __atomic_store_n((void **)round_down(link->key, WORD), NULL, __ATOMIC_RELAXED);
        drop(link);
    }
}

static void clear_if_short(struct table_entry *link)
{
    if (link->key % WORD == MF_SHORT_LINK)
        clear_if_dead(link);
}

bool links_clear_some(uint64_t deadline)
{
    return !cycle.weak || pass(clear_if_short, deadline);
}

static void finish(struct table_entry *link)
{
    if (is_dead(link->key))
        drop(link);
    else
        clear_if_dead(link);
}

bool links_finish_some(uint64_t deadline)
{
    return pass(finish, deadline);
}

void links_visit(os_range_fn *visit, void *context)
{
    for (size_t number = 1; !cycle.weak && number <= links.table.entries.count; number++) {
        const uintptr_t *object = &table_numbered(&links.table, number)->value;
        visit((const char *)object, (const char *)(object + 1), context);
    }
}
