/* Each array is a mapping of its own, whose pages the kernel moves when it grows. */
#include "os/array.h"

#include "os/memory.h"

#include <sys/mman.h>

#define FIRST_BYTES (256 * KIB)

static bool grow(struct os_array *array)
{
    size_t bytes = array->items ? 2 * array->mapped_bytes : FIRST_BYTES;
    void *items = array->items ? mremap(array->items, array->mapped_bytes, bytes, MREMAP_MAYMOVE)
                               : os_map(bytes);
    if (!items || items == MAP_FAILED)
        return false;
    *array = (struct os_array){items, array->count, bytes};
    return true;
}

void *os_array_push(struct os_array *array, size_t item_bytes)
{
    if ((array->count + 1) * item_bytes > array->mapped_bytes && !grow(array))
        return NULL;
    return (char *)array->items + array->count++ * item_bytes;
}

void os_array_free(struct os_array *array)
{
    os_unmap(array->items, array->mapped_bytes);
    *array = (struct os_array){0};
}
