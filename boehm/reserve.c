/* Each object follows a granule that holds its size. A stopped thread may be inside malloc, so the
 * memory is mapped. */
#include "reserve.h"

#include <sys/mman.h>

#define RESERVE_BYTES (64 * MIB)

static char *start;
static size_t used;

void *reserve_take(size_t bytes)
{
    if (!start)
        SET(start, mmap(NULL, RESERVE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (start == MAP_FAILED || used + MF_GRANULE_ + bytes > RESERVE_BYTES)
        die("a callback allocates too much during collections, which Boehm's interface forbids");
    char *object = start + used + MF_GRANULE_;
    ((size_t *)object)[-1] = bytes;
    SET(used, used + MF_GRANULE_ + bytes);
    return object;
}

void reserve_mark(void)
{
    if (used)
        mf_mark_range_(start, start + used);
}

size_t reserve_size_of(const void *object)
{
    return (uintptr_t)object - (uintptr_t)GET(start) < GET(used) ? ((const size_t *)object)[-1] : 0;
}
