/* Roots that a program adds, pushes and takes away. */
#include "cases.h"

#include <sys/mman.h>

CASE(roots)
{
    void **range = calloc(CROWD, sizeof *range);
    GC_add_roots(range, range + CROWD / 2);
    GC_add_roots(range, range + CROWD);
    for (int i = 0; i < CROWD; i++)
        range[i] = (char *)counted(GC_MALLOC(32)) + 32;
    collect(2);
    CHECK(finalized == 0);
    GC_remove_roots(range, range + CROWD);
    collect(2);
    CHECK(finalized >= MOST);
    free(range);
}

APART void fill(void **slots)
{
    for (int i = 0; i < CROWD; i++)
        slots[i] = counted(GC_MALLOC(8));
}

CASE(roots_in_atomic_memory)
{
    void **range = GC_MALLOC_ATOMIC_UNCOLLECTABLE(CROWD * sizeof *range);
    GC_add_roots(range, range + CROWD);
    fill(range);
    churn(10 * MIB);
    collect(2);
    CHECK(finalized == 0);
    GC_FREE(range);
    collect(1);
    GC_remove_roots(range, range + CROWD);
    collect(2);
    CHECK(finalized >= MOST);
}

enum { PAGE = 65536 };
static struct {
    void *before[CROWD], *excluded[CROWD];
    char guarded[2 * PAGE];
    void *after[CROWD];
} globals;

CASE(excluded_globals)
{
    char *guard = globals.guarded + -(uintptr_t)globals.guarded % PAGE;
    GC_exclude_static_roots(guard, guard + PAGE);
    GC_exclude_static_roots(globals.excluded, globals.excluded + CROWD);
    CHECK(mprotect(guard, PAGE, PROT_NONE) == 0);
    fill(globals.before);
    fill(globals.after);
    collect(2);
    CHECK(finalized == 0);
    fill(globals.excluded);
    collect(2);
    CHECK(finalized >= MOST && finalized <= CROWD);
    CHECK(mprotect(guard, PAGE, PROT_READ | PROT_WRITE) == 0);
    GC_reachable_here(&globals);
}

static int has_roots(const char *module, void *start, size_t bytes)
{
    (void)module;
    return (size_t)((char *)&globals - (char *)start) >= bytes;
}

CASE(filtered_modules)
{
    GC_register_has_static_roots_callback(has_roots);
    fill(globals.before);
    collect(2);
    CHECK(finalized >= MOST);
    GC_reachable_here(&globals);
}

static void **pushed;
static GC_push_other_roots_proc push_earlier;
static int locks;

static void take_lock(void)
{
    locks++;
}

static void push(void)
{
    locks = 0;
    GC_push_all_eager(pushed, pushed + CROWD / 2);
    GC_push_all(pushed + CROWD / 2, pushed + CROWD);
    push_earlier();
}

CASE(pushed_roots)
{
    pushed = calloc(CROWD, sizeof *pushed);
    push_earlier = GC_get_push_other_roots();
    GC_set_push_other_roots(push);
    GC_set_start_callback(take_lock);
    fill(pushed);
    churn(20 * MIB);
    collect(2);
    CHECK(finalized == 0 && locks == 0);
    GC_set_push_other_roots(push_earlier);
    collect(2);
    CHECK(finalized >= MOST);
}
