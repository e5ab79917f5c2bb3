/* Boehm's calls that allocate plain objects, and what they do when memory runs out. */
#include "allocation.h"

#include "collection.h"
#include "finalizers.h"
#include "heap_size.h"
#include "leaks.h"
#include "reserve.h"
#include "stops.h"

#include <errno.h>
#include <mayfly/detail/freed.h>
#include <string.h>
#include <wchar.h>

/* Added to a size, it gives the offset of the object's last byte: 0 if a pointer past the end must
 * count, and otherwise -1. During a stop, and while leaks are sought, it is so large that no size
 * is inline. */
static size_t to_last_byte;

int GC_all_interior_pointers = 1;

void allocation_configure(void)
{
    GC_alloc_lock();
    bool is_slow = GC_get_find_leak() || stop_is_ours;
    SET(to_last_byte, is_slow ? SIZE_MAX / 2 : GC_get_all_interior_pointers() - 1UL);
    GC_alloc_unlock();
}

void GC_set_all_interior_pointers(int wanted)
{
    SET(GC_all_interior_pointers, wanted != 0);
    allocation_configure();
}

int GC_get_all_interior_pointers(void)
{
    return GET(GC_all_interior_pointers) != 0;
}

size_t padded(size_t bytes)
{
    size_t least = MIN(bytes, SIZE_MAX / 2) + (GC_get_all_interior_pointers() || !bytes);
    return mf_granules_(least) * MF_GRANULE_;
}

static void *give_up(size_t bytes)
{
    (void)bytes;
    return NULL;
}

DEFINE_VARIABLE(GC_oom_func, oom_fn, give_up);

NOINLINE void *allocation_failed(size_t bytes)
{
    /* Not on the stack: a program may keep the text and print it later. */
    static char format[] = "GC Warning: Out of Memory for an object of %lu bytes\n";
    GC_get_warn_proc()(format, bytes);
    errno = ENOMEM;
    GC_oom_func rescue = GC_get_oom_fn();
    return rescue ? rescue(bytes) : NULL;
}

MF_INLINE_ void *attempt(const struct request *request, size_t bytes)
{
    if (unlikely(GET(heap_limit_is_stale)))
        heap_update_limit();
    if (unlikely(!heap_has_room(bytes)))
        return NULL;
    if (request->resized)
        return mf_realloc(request->resized, bytes);
    if (request->kind)
        return mf_alloc_kind_(request->kind, bytes);
    if (request->alignment)
        return mf_alloc_aligned(bytes, request->alignment);
    return request->atomic ? mf_alloc_raw_slow_(bytes) : mf_alloc_slow_(bytes);
}

/* The first collection may find memory that only finalizers can let go of. */
static NOINLINE void *attempt_after_collecting(struct request request, size_t bytes)
{
    void *object = NULL;
    for (int tries = 0; !object && tries < 2 && heap_could_hold(bytes); tries++) {
        collection_run();
        object = attempt(&request, bytes);
    }
    return object;
}

MF_INLINE_ void *reuse(const struct request *request, size_t bytes)
{
    bool is_plain = !request->kind && !request->alignment && !request->resized;
    return is_plain ? mf_reuse_(bytes, !request->atomic) : NULL;
}

MF_INLINE_ void *serve(const struct request *request)
{
    if (unlikely(stop_is_ours))
        return reserve_take(padded(request->bytes));
    collection_prepare();
    finalizers_poll();
    size_t bytes = padded(request->bytes);
    void *object = reuse(request, bytes);
    if (!object && unlikely(!(object = attempt(request, bytes))))
        object = attempt_after_collecting(*request, bytes);
    if (unlikely(GET(GC_on_heap_resize)))
        heap_report_size();
    if (unlikely(GET(GC_find_leak)))
        leaks_watch(object, NULL, 0);
    return object;
}

void *allocation_try(const struct request *request)
{
    return serve(request);
}

void *allocate(const struct request *request)
{
    void *object = allocation_try(request);
    return likely(object) ? object : allocation_failed(request->bytes);
}

void *allocate_of_kind(struct mf_kind_ *kind, size_t bytes)
{
    size_t last = bytes + GET(to_last_byte);
    void *cell = likely(last < MF_INLINE_BYTES_) ? mf_bump_kind_(kind, last + 1) : NULL;
    return likely(cell) ? cell : allocate(&(struct request){.bytes = bytes, .kind = kind});
}

static NOINLINE void *allocate_plain(size_t bytes, bool atomic)
{
    void *object = serve(&(struct request){.bytes = bytes, .atomic = atomic});
    return likely(object) ? object : allocation_failed(bytes);
}

MF_INLINE_ void *allocate_inline(size_t bytes, bool atomic)
{
    size_t last = bytes + GET(to_last_byte);
    size_t granules = last / MF_GRANULE_ + 1;
    size_t run = (atomic ? MF_RAW_RUNS_ : MF_ANY_RUNS_) + granules;
    void *cell;
    if (likely(last < MF_INLINE_BYTES_) &&
        (mf_bump_(run * sizeof(struct mf_run_), granules * MF_GRANULE_, &cell) ||
         (cell = mf_take_freed_(!atomic, granules, granules * MF_GRANULE_))))
        return cell;
    return allocate_plain(bytes, atomic);
}

__attribute__((aligned(64))) void *GC_malloc(size_t bytes)
{
    return allocate_inline(bytes, false);
}

__attribute__((aligned(64))) void *GC_malloc_atomic(size_t bytes)
{
    return allocate_inline(bytes, true);
}

ALIAS(GC_malloc_ignore_off_page, GC_malloc);
ALIAS(GC_malloc_stubborn, GC_malloc);
ALIAS(GC_malloc_atomic_ignore_off_page, GC_malloc_atomic);

static bool is_power_of_two(size_t number)
{
    return number && !(number & (number - 1));
}

void *GC_memalign(size_t alignment, size_t bytes)
{
    if (alignment <= MF_GRANULE_)
        return GC_malloc(bytes);
    if (is_power_of_two(alignment))
        return allocate(&(struct request){.bytes = bytes, .alignment = alignment});
    errno = EINVAL;
    return NULL;
}

int GC_posix_memalign(void **result, size_t alignment, size_t bytes)
{
    if (alignment < sizeof(void *) || !is_power_of_two(alignment))
        return EINVAL;
    void *object = GC_memalign(alignment, bytes);
    if (!object)
        return ENOMEM;
    *result = object;
    return 0;
}

/* A copy of `bytes`, followed by zeros. */
MF_INLINE_ void *duplicate(const void *text, size_t bytes, size_t zeros)
{
    char *copy = allocate_inline(bytes + zeros, true);
    if (copy)
        memset(mempcpy(copy, text, bytes), 0, zeros);
    return copy;
}

char *GC_strdup(const char *text)
{
    return text ? duplicate(text, strlen(text), 1) : NULL;
}

char *GC_strndup(const char *text, size_t most)
{
    return duplicate(text, strnlen(text, most), 1);
}

wchar_t *GC_wcsdup(const wchar_t *text)
{
    return duplicate(text, wcslen(text) * sizeof *text, sizeof *text);
}
