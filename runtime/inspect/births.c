/* A side table with a return address for each granule of the heap. */
#include "inspect/births.h"

#include "heap/heap.h"
#include "heap/release.h"
#include "heap/sampling.h"
#include "inspect/describe.h"
#include "os/modules.h"
#include "os/proc.h"

#include <string.h>

static _Atomic uintptr_t *callers;
static struct os_range libgc; /* its code, which allocates on the program's behalf */

static void note_if_libgc(const struct os_code *code, void *unused)
{
    (void)unused;
    if (strstr(code->path, "/libgc.so"))
        libgc = (struct os_range){code->start, code->end - code->start};
}

static bool is_in_libgc(uintptr_t caller)
{
    return caller - libgc.start < libgc.bytes;
}

void births_start(void)
{
    callers = release_map_table(BLOCK_GRANULES * sizeof *callers);
    if (!callers)
        os_die("cannot start: no address space is left for the verifier");
    os_visit_code(note_if_libgc, NULL);
    atomic_store(&sampling.every_object, true);
}

void births_note(size_t object, const void *caller)
{
    atomic_store_explicit(&callers[object / GRANULE], (uintptr_t)caller, memory_order_relaxed);
}

void births_refine(size_t object, const struct os_backtrace *calls)
{
    size_t first = 0;
    while (first < calls->depth && is_in_libgc(calls->frames[first]))
        first++;
    if (first < calls->depth)
        births_note(object, (const void *)calls->frames[first]);
}

uintptr_t births_caller(size_t object)
{
    return atomic_load_explicit(&callers[object / GRANULE], memory_order_relaxed);
}

void births_tell(size_t object)
{
    if (is_in_libgc(births_caller(object)))
        os_say("    to find where it was allocated, run again with MAYFLY_PROFILE_PERIOD=1");
    else if (births_caller(object))
        os_say("    the %s was allocated in %s", describe_object(object).text,
               describe_code(births_caller(object)).text);
}
