/* Gives the floor its slabs, which are small enough to stay in the cache while they are used. */
#include <err.h>
#include <sys/mman.h>

#include "workload.h"

enum { SLAB_BYTES = 128 << 10, REGION_BYTES = 64 << 20 };

_Thread_local struct slab slab;
static _Thread_local struct slab region;

void fetch_slab(size_t bytes)
{
    uint64_t start = now_ns();
    bytes = bytes > SLAB_BYTES ? bytes : SLAB_BYTES;
    if (bytes > (size_t)(region.end - region.next)) {
        size_t mapped = bytes + REGION_BYTES;
        region.next =
            mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (region.next == MAP_FAILED)
            err(EXIT_FAILURE, "the floor never frees, and has run out of memory");
        madvise(region.next, mapped, MADV_HUGEPAGE);
        region.end = region.next + mapped;
    }
    slab = (struct slab){memset(region.next, 0, bytes), region.next + bytes};
    region.next += bytes;
    leave_out(now_ns() - start);
}
