/* The program's calls for finalizers. */
#include "collector/coordinator.h"
#include "collector/extensions/due.h"
#include "collector/extensions/extensions.h"
#include "collector/extensions/finalizers.h"

#include <errno.h>

/* How far to search an argument for a way back to its object. */
enum { SEARCHED_OBJECTS = 8, SEARCHED_WORDS = 32 };
/* On average, one registration in this many may pause. */
enum { PACE_PERIOD = 64 };

/* An argument that leads back to its object would keep it alive for ever if it were a root. It is
 * the value of its object in this map instead. */
static struct mf_weak_map *tied_args;

/* A word may be stale, or changing, so this trusts nothing that it reads. */
static bool leads_to(uintptr_t arg, size_t object)
{
    uintptr_t queue[SEARCHED_OBJECTS] = {arg};
    size_t object_bytes = span_object_bytes(heap_span_at(object));
    for (size_t head = 0, tail = 1; head < tail; head++) {
        size_t at = heap_object_of(queue[head]);
        size_t bytes = at ? MIN(span_object_bytes(heap_span_at(at)), heap_top() - at) : 0;
        for (size_t i = 0; i < MIN(bytes / WORD, SEARCHED_WORDS); i++) {
            if (!(heap_block_at(at)->pointers >> i & 1))
                continue;
            uintptr_t word = peek(heap.base + at + i * WORD);
            if (heap_offset_of(word) - object < object_bytes)
                return true;
            if (heap_offset_of(word) < heap_top() && tail < SEARCHED_OBJECTS)
                queue[tail++] = word;
        }
    }
    return false;
}

static bool tie(size_t object, void *arg)
{
    if (!mf_load(&tied_args)) {
        struct mf_weak_map *none = NULL;
        struct mf_weak_map *map = mf_weak_map_new();
        if (!map)
            return false;
        if (mf_cas(&tied_args, &none, map))
            mf_pin(map);
    }
    return mf_weak_map_put(mf_load(&tied_args), heap.base + object, arg) == 0;
}

static int fail(int error)
{
    errno = error;
    return -1;
}

/* `finalizer` comes back as the one that it replaced. */
ALWAYS_INLINE int swap(void *pointer, struct mf_finalizer *finalizer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    if (!object || (unsigned)finalizer->order > MF_ORDERED_IGNORE_SELF)
        return fail(EINVAL);
    extensions_use(FINALIZERS);
    void *arg = finalizer->arg = finalizer->run ? finalizer->arg : NULL;
    size_t held = heap_object_of((uintptr_t)arg);
    bool in_map = held && held != object && leads_to((uintptr_t)arg, object);
    bool tied = in_map || held == object;
    if ((in_map && !tie(object, arg)) || !finalizers_swap(object, finalizer, &tied))
        return fail(ENOMEM);
    if (tied && !in_map && mf_load(&tied_args))
        mf_weak_map_remove(mf_load(&tied_args), heap.base + object);
    coordinator_expect_garbage();
    if (object * UINT64_C(0x9e3779b97f4a7c15) < UINT64_MAX / PACE_PERIOD)
        due_pace();
    due_run_if_refused();
    mf_keep_alive(pointer);
    mf_keep_alive(arg);
    return 0;
}

int mf_on_finalize(void *object, mf_finalizer_fn *run, void *arg)
{
    return swap(object, &(struct mf_finalizer){run, arg, MF_UNORDERED});
}

int mf_swap_finalizer(void *object, const struct mf_finalizer *finalizer, struct mf_finalizer *old)
{
    struct mf_finalizer swapped = *finalizer;
    int result = swap(object, &swapped);
    if (old)
        *old = result == 0 ? swapped : (struct mf_finalizer){0};
    return result;
}

void mf_await_finalizers(void)
{
    due_await(FOREVER);
}

void mf_finalize_on_request(void)
{
    due_keep_for_program();
}

size_t mf_run_finalizers(void)
{
    return due_run();
}

bool mf_finalizers_due(void)
{
    return due_any();
}
