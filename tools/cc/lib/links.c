/* Boehm's disappearing links. Programs read them with plain loads, and rely on their changing only
 * while some thread allocates and none holds the allocation lock. So a link keeps its object alive,
 * except in the cycles that are run from here. */
#include "links.h"

#include "lock.h"

#include <errno.h>
#include <gc/gc.h>
#include <mayfly.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LEAST_RUN = 4 << 10,  /* about the least that a slow path hands out */
    POLL_BYTES = 1 << 18, /* statistics are too dear to read on every slow path */
    LEAST_GROWTH = 4 << 20,
    LEAST_VOLUME = 32 << 20,
    VOLUME_PER_LIVE_BYTE = 8
};

atomic_bool mf_cc_has_links;

/* The next such cycle is due when live data has grown by half, since links may be the cause; or
 * after enough allocation to pay for it, since a program may be waiting for a link to go. */
static _Atomic uint64_t due_at_live = LEAST_GROWTH, due_at_allocated = LEAST_VOLUME;

static void collect(void)
{
    struct mf_stats stats;
    mf_collect_links();
    mf_stats(&stats);
    due_at_live = stats.live_bytes + stats.live_bytes / 2 + LEAST_GROWTH;
    due_at_allocated =
        stats.allocated_bytes + VOLUME_PER_LIVE_BYTE * stats.live_bytes + LEAST_VOLUME;
}

bool mf_cc_collect_links(void)
{
    if (!mf_link_count() || mf_cc_holds_lock())
        return false;
    mf_cc_lock();
    collect();
    mf_cc_unlock();
    return true;
}

static bool is_due(void)
{
    struct mf_stats stats;
    mf_stats(&stats);
    return stats.live_bytes >= due_at_live || stats.allocated_bytes >= due_at_allocated;
}

void mf_cc_poll_links(size_t bytes)
{
    static _Thread_local size_t unpolled;
    if (!mf_link_count() || (unpolled += bytes + LEAST_RUN) < POLL_BYTES)
        return;
    unpolled = 0;
    /* One thread waits for the cycle, and the others run on. */
    if (!is_due() || !mf_cc_try_lock())
        return;
    if (is_due())
        collect();
    mf_cc_unlock();
}

static int outcome(int error)
{
    switch (error) {
    case EEXIST:
        return GC_DUPLICATE;
    case ENOENT:
        return GC_NOT_FOUND;
    case ENOMEM:
        return GC_NO_MEMORY;
    default:
        return GC_SUCCESS;
    }
}

static void require(bool condition, void **link, const char *fault)
{
    if (condition)
        return;
    fprintf(stderr, "mayfly: the disappearing link at %p %s\n", (void *)link, fault);
    abort();
}

static void **aligned(void **link)
{
    require(link && (uintptr_t)link % sizeof *link == 0, link, "is not an aligned word");
    return link;
}

static int add(void **link, const void *object, enum mf_link_kind kind)
{
    if (!mf_cc_has_links)
        mf_cc_has_links = true;
    return outcome(mf_link_add(aligned(link), object, kind));
}

int GC_general_register_disappearing_link(void **link, const void *object)
{
    return add(link, object, MF_SHORT_LINK);
}

int GC_register_disappearing_link(void **link)
{
    require(mf_base(link), link, "is in no collected object");
    return GC_general_register_disappearing_link(link, mf_base(link));
}

int GC_move_disappearing_link(void **link, void **to)
{
    return outcome(mf_link_move(link, aligned(to), MF_SHORT_LINK));
}

int GC_unregister_disappearing_link(void **link)
{
    return mf_link_remove(link, MF_SHORT_LINK) == 0;
}

int GC_register_long_link(void **link, const void *object)
{
    return add(link, object, MF_LONG_LINK);
}

int GC_move_long_link(void **link, void **to)
{
    return outcome(mf_link_move(link, aligned(to), MF_LONG_LINK));
}

int GC_unregister_long_link(void **link)
{
    return mf_link_remove(link, MF_LONG_LINK) == 0;
}
