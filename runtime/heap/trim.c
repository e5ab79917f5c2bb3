/* A span only counts its trimmed pages. The count may be too low, which wastes a little of the
 * limit until the next trim, but is never too high.
 *
 * No page is released under the heap lock. A span with holes is guarded meanwhile by the lock of
 * the shard that lists it. A large object is in no list, so it is named in `releasing` instead. */
#include "heap/trim.h"

#include "heap/shards.h"
#include "heap/span_map.h"
#include "os/memory.h"
#include "os/pause.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The large object whose end is being released. Guarded by the heap lock. */
static const struct block *releasing;

void trim_lock(void)
{
    sanitizers_hide(true);
    pthread_mutex_lock(&lock);
}

void trim_unlock(void)
{
    pthread_mutex_unlock(&lock);
    sanitizers_hide(false);
}

static size_t trimmed_bytes(const struct block *span)
{
    return atomic_load_explicit(&span->trimmed, memory_order_relaxed) * os_page_bytes();
}

static void set_trimmed_bytes(struct block *span, size_t bytes)
{
    pages_count_trimmed((ptrdiff_t)(bytes - trimmed_bytes(span)));
    atomic_store_explicit(&span->trimmed, (uint32_t)(bytes / os_page_bytes()),
                          memory_order_relaxed);
}

/* The bytes of the whole pages in [start, end), which it may also release. */
static size_t trim_range(size_t start, size_t end, bool release)
{
    start = round_up(start, os_page_bytes());
    end = round_down(end, os_page_bytes());
    return start < end && (!release || os_release(heap.base + start, end - start)) ? end - start
                                                                                   : 0;
}

static size_t trim_hole(const struct block *span, struct hole hole, bool release)
{
    size_t first = span_offset(span);
    return trim_range(first + hole.start * GRANULE, first + hole.end * GRANULE, release);
}

static size_t trim_holes(const struct block *span, bool release)
{
    size_t bytes = 0;
    for (struct hole hole = {0}; claim_next_hole(span, &hole);)
        bytes += trim_hole(span, hole, release);
    return bytes;
}

static void trim_listed(struct block *span)
{
    if (trim_holes(span, false) <= trimmed_bytes(span))
        return;
    size_t bytes = trim_holes(span, true);
    heap_lock();
    set_trimmed_bytes(span, bytes);
    heap_unlock();
}

/* No thread allocates from a listed span, and no sweep has it. Returns what stays of the holes. */
static size_t trim_list(const struct cell_class *class, unsigned shard)
{
    size_t left = 0;
    shard_lock(shard);
    uint32_t first = atomic_load_explicit(&class_lists(class, shard)->holed, memory_order_relaxed);
    for (; first; first = heap.blocks[first].next) {
        struct block *span = &heap.blocks[first];
        trim_listed(span);
        left += class->span_cells * class->bytes - span->counted - trimmed_bytes(span);
    }
    shard_unlock(shard);
    return left;
}

/* The caller holds all the locks, and this lets go of them for the system call. The end counts as
 * trimmed before that, so whoever frees or grows the object comes to trim_take_back_all. */
static size_t trim_end(struct block *span)
{
    size_t start = span_offset(span) + span_object_bytes(span);
    size_t end = span_offset(span) + (size_t)span->blocks * BLOCK_BYTES;
    size_t before = trimmed_bytes(span), bytes = trim_range(start, end, false);
    if (bytes <= before)
        return before;
    set_trimmed_bytes(span, bytes);
    releasing = span;
    shards_unlock_all();
    pause_at(PAUSE_TRIMMING);
    bytes = trim_range(start, end, true);
    heap_lock();
    set_trimmed_bytes(span, bytes);
    releasing = NULL;
    heap_unlock();
    shards_lock_all();
    return bytes;
}

struct trim_report trim_heap(const struct cell_class *wanted)
{
    struct trim_report report = {0};
    trim_lock();
    for (const struct cell_class *class = layout_all_classes(); class; class = class->next) {
        for (unsigned shard = 0; shard < os_shards(); shard++) {
            size_t left = trim_list(class, shard);
            report.stranded += class == wanted ? 0 : left;
        }
    }
    shards_lock_all();
    struct block *span;
    for (size_t block = 0; (span = spans_next(block, ANY_BLACK));) {
        block = span->first + 1;
        if (span->large)
            report.large_ends += trim_end(span);
        else
            report.stranded += (size_t)span->blocks * BLOCK_BYTES % span->class->bytes;
    }
    shards_unlock_all();
    trim_unlock();
    return report;
}

void trim_take_back_all(struct block *span)
{
    for (unsigned tries = 0; releasing == span; tries++) {
        heap_unlock();
        os_back_off(tries);
        heap_lock();
    }
    if (is_trimmed(span))
        set_trimmed_bytes(span, 0);
}

/* The pages that begin in [start, end), as far as they may be trimmed ones. */
static size_t cost_of(const struct block *span, size_t start, size_t end)
{
    size_t page = os_page_bytes();
    return MIN(round_up(end, page) - round_up(start, page), trimmed_bytes(span));
}

bool trim_has_room_for(const struct block *span)
{
    return trimmed_bytes(span) <= pages_room();
}

/* A hole with no whole page in it is all resident. The others are passed over until a sweep. */
static struct claim claim_resident_cells(struct block *span, size_t most_bytes, unsigned young)
{
    struct hole hole = {.end = atomic_load_explicit(&span->frontier, memory_order_relaxed)};
    while (claim_next_hole(span, &hole)) {
        if (!trim_hole(span, hole, false)) {
            atomic_store_explicit(&span->frontier, (uint32_t)hole.start, memory_order_release);
            return claim_cells(span, MIN(most_bytes, (hole.end - hole.start) * GRANULE), young);
        }
    }
    return (struct claim){0};
}

/* Cells are claimed in order, so the first claim to touch a trimmed page holds its first byte. */
struct claim trim_claim_cells(struct block *span, size_t most_bytes, unsigned young)
{
    if (cost_of(span, 0, MAX(most_bytes, span->class->bytes)) > pages_room())
        return claim_resident_cells(span, most_bytes, young);
    struct claim claim = claim_cells(span, most_bytes, young);
    size_t cost = cost_of(span, (uintptr_t)claim.start, (uintptr_t)claim.end);
    set_trimmed_bytes(span, trimmed_bytes(span) - cost);
    return claim;
}
