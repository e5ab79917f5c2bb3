/* A side table with a return address for each granule of the heap. */
#include "inspect/births.h"

#include "heap/heap.h"
#include "heap/sampling.h"
#include "inspect/describe.h"
#include "os/memory.h"

static _Atomic uintptr_t *callers;

void births_start(void)
{
    callers = os_map(mf_the_heap_.bytes / GRANULE * sizeof *callers);
    if (!callers)
        os_die("cannot start: no address space is left for the verifier");
    atomic_store(&sampling.every_object, true);
}

void births_note(size_t object, const void *caller)
{
    atomic_store_explicit(&callers[object / GRANULE], (uintptr_t)caller, memory_order_relaxed);
}

uintptr_t births_caller(size_t object)
{
    return atomic_load_explicit(&callers[object / GRANULE], memory_order_relaxed);
}

void births_tell(size_t object)
{
    if (births_caller(object))
        os_say("    the %s was allocated in %s", describe_object(object).text,
               describe_code(births_caller(object)).text);
}
