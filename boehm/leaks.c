/* Every object gets a finalizer that reports it, and GC_free cancels that. */
#include "leaks.h"

#include "allocation.h"
#include "finalizers.h"
#include "kinds.h"

#include <stdlib.h>

struct site {
    const char *file;
    int line;
};

int GC_find_leak;

void GC_set_find_leak(int wanted)
{
    SET(GC_find_leak, wanted);
    allocation_configure();
}

int GC_get_find_leak(void)
{
    return GET(GC_find_leak);
}

static void report(void *object, void *given)
{
    const struct site *site = given;
    char type[GC_TYPE_DESCR_LEN] = "";
    kind_describe(object, type);
    GC_err_printf("mayfly: leaked %zu bytes at %p (%s)", GC_size(object), object, type);
    if (site)
        GC_err_printf(", allocated at %s:%d", site->file, site->line);
    GC_err_printf("\n");
}

void *leaks_watch(void *object, const char *file, int line)
{
    if (!object || !GC_get_find_leak())
        return object;
    struct site *site = file ? mf_alloc_data(sizeof *site) : NULL;
    if (site)
        *site = (struct site){file, line};
    finalizers_watch(object, (struct mf_finalizer){report, site, MF_UNORDERED});
    return object;
}

void leaks_start(void)
{
    if (GC_get_find_leak())
        atexit(GC_gcollect);
}
