/* Boehm's allocation calls, and what they do when memory runs out. */
#include "allocation.h"

#include "finalizers.h"
#include "links.h"
#include "settings.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static void *give_up(size_t bytes)
{
    (void)bytes;
    return NULL;
}

DEFINE_SETTING(int, all_interior_pointers, 1);
DEFINE_SETTING(GC_oom_func, oom_fn, give_up);

static void print_warning(char *format, GC_word argument)
{
    fprintf(stderr, format, argument);
}

static GC_warn_proc _Atomic warn = print_warning;

void GC_set_warn_proc(GC_warn_proc procedure)
{
    warn = procedure;
}

GC_warn_proc GC_get_warn_proc(void)
{
    return warn;
}

void GC_ignore_warn_proc(char *format, GC_word argument)
{
    (void)format, (void)argument;
}

void GC_abort_on_oom(void)
{
    fputs("mayfly: out of memory\n", stderr);
    exit(1);
}

static void *out_of_memory(size_t bytes)
{
    /* Not on the stack: a program may keep the text and print it later. */
    static char format[] = "GC Warning: no memory for an object of %lu bytes\n";
    GC_get_warn_proc()(format, bytes);
    errno = ENOMEM;
    return GC_oom_fn ? GC_oom_fn(bytes) : NULL;
}

enum kind { SCANNED, ATOMIC, STRUCT, ALIGNED, RESIZED };

struct request {
    enum kind kind;
    size_t bytes, alignment;
    void *object; /* to resize; or the struct's mf_cc_kind_ */
};

static void set_run(struct mf_cc_kind_ *kind, size_t offset, size_t bytes)
{
    uint64_t run = offset | (uint64_t)mf_granules_(bytes) * MF_GRANULE_ << 32;
    if (offset && run != __atomic_load_n(&kind->run, __ATOMIC_RELAXED))
        __atomic_store_n(&kind->run, run, __ATOMIC_RELAXED);
}

/* The type is made anew each time, since its size depends on a setting. */
static void *new_struct(struct mf_cc_kind_ *kind, size_t bytes)
{
    struct mf_type type = {.name = kind->name, .bytes = bytes};
    void *known = type.layout = __atomic_load_n(&kind->layout, __ATOMIC_ACQUIRE);
    void *object = mf_new_slow_(&type);
    if (!known)
        __atomic_store_n(&kind->layout, type.layout, __ATOMIC_RELEASE);
    set_run(kind, type.run, bytes);
    return object;
}

MF_INLINE_ void *attempt(const struct request *request)
{
    switch (request->kind) {
    case SCANNED:
        return (mf_alloc)(request->bytes);
    case ATOMIC:
        return (mf_alloc_data)(request->bytes);
    case STRUCT:
        return new_struct(request->object, request->bytes);
    case ALIGNED:
        return mf_alloc_aligned(request->bytes, request->alignment);
    default:
        return mf_realloc(request->object, request->bytes);
    }
}

/* Every slow path comes here. Memory may be held by dead objects that wait for a link to be cleared
 * or for a finalizer that only this library can run. */
MF_INLINE_ void *serve(struct request request)
{
    if (atomic_load_explicit(&mf_cc_has_links, memory_order_relaxed))
        mf_cc_poll_links(request.bytes);
    if (atomic_load_explicit(&mf_cc_has_finalizers, memory_order_relaxed))
        mf_cc_poll_finalizers();
    void *object = attempt(&request);
    if (!object && (mf_cc_collect_links() || GC_should_invoke_finalizers())) {
        mf_cc_poll_finalizers();
        object = attempt(&request);
    }
    return object;
}

MF_INLINE_ void *allocate(struct request request)
{
    void *object = serve(request);
    return object ? object : out_of_memory(request.bytes);
}

void *mf_cc_malloc_slow_(size_t bytes)
{
    return allocate((struct request){.kind = SCANNED, .bytes = bytes});
}

void *mf_cc_malloc_atomic_slow_(size_t bytes)
{
    return allocate((struct request){.kind = ATOMIC, .bytes = bytes});
}

void *mf_cc_malloc_kind_slow_(struct mf_cc_kind_ *kind)
{
    size_t bytes = padded(kind->bytes);
    if (kind->name)
        return allocate((struct request){STRUCT, bytes, 0, kind});
    set_run(kind, mf_run_offset_(kind->is_atomic ? MF_DATA_RUNS_ : MF_ANY_RUNS_, bytes), bytes);
    return kind->is_atomic ? mf_cc_malloc_atomic_slow_(bytes) : mf_cc_malloc_slow_(bytes);
}

void *GC_malloc(size_t bytes)
{
    return mf_alloc(padded(bytes));
}

void *GC_malloc_atomic(size_t bytes)
{
    return mf_alloc_data(padded(bytes));
}

void *GC_malloc_ignore_off_page(size_t bytes)
{
    return GC_malloc(bytes);
}

void *GC_malloc_atomic_ignore_off_page(size_t bytes)
{
    return GC_malloc_atomic(bytes);
}

/* An uncollectable object is a pinned one. Most programs have none, and are spared the look. */
static atomic_bool has_pinned;

static bool is_uncollectable(const void *object)
{
    return atomic_load_explicit(&has_pinned, memory_order_relaxed) && mf_is_pinned(object);
}

static void *pinned(void *object)
{
    if (!has_pinned)
        has_pinned = true;
    mf_pin(object);
    return object;
}

void *GC_malloc_uncollectable(size_t bytes)
{
    return pinned(mf_cc_malloc_slow_(bytes));
}

void *GC_malloc_atomic_uncollectable(size_t bytes)
{
    return pinned(mf_cc_malloc_atomic_slow_(bytes));
}

/* A list may be of any length, and one object at a time is already as fast as a batch. */
void *GC_malloc_many(size_t bytes)
{
    return GC_malloc(bytes);
}

static bool is_power_of_two(size_t number)
{
    return number && !(number & (number - 1));
}

void *GC_memalign(size_t alignment, size_t bytes)
{
    if (is_power_of_two(alignment))
        return allocate((struct request){ALIGNED, padded(bytes), alignment, NULL});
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
    mf_store(result, object);
    return 0;
}

/* A copy of `bytes`, followed by zeros. */
static void *duplicate(const void *text, size_t bytes, size_t zeros)
{
    char *copy = GC_malloc_atomic(bytes + zeros);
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

void *GC_realloc(void *object, size_t bytes)
{
    if (!object)
        return GC_malloc(bytes);
    if (!bytes) {
        GC_free(object);
        return NULL;
    }
    char *resized = serve((struct request){RESIZED, padded(bytes), 0, object});
    if (!resized) {
        resized = out_of_memory(bytes);
        size_t old_bytes = mf_size(object);
        return resized ? mf_copy(resized, object, bytes < old_bytes ? bytes : old_bytes) : NULL;
    }
    if (padded(bytes) > bytes)
        resized[bytes] = 0; /* it may be left from a longer object, and regrowth must find zeros */
    if (resized != object && is_uncollectable(object)) {
        mf_pin(resized);
        mf_unpin(object);
    }
    return resized;
}

void GC_free(void *object)
{
    if (is_uncollectable(object))
        mf_unpin(object);
}

void *GC_base(void *pointer)
{
    return mf_base(pointer);
}

size_t GC_size(const void *object)
{
    return mf_size(object);
}

int GC_is_heap_ptr(const void *pointer)
{
    return mf_base(pointer) != NULL;
}

void GC_ptr_store_and_dirty(void *slot, const void *value)
{
    (mf_store)(slot, value);
}
