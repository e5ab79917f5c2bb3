/* Address space and the pages behind it, on Linux. */
#include "os/memory.h"

#include "os/context.h"
#include "os/valgrind.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

size_t os_page_bytes(void)
{
    return getauxval(AT_PAGESZ);
}

static void *map_anonymous(size_t bytes, int protection)
{
    void *start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* After mlockall(MCL_FUTURE) a new mapping counts in full against the user's limit on locked
 * memory. One that grows from an unlocked page stays unlocked. */
static void *map_unlocked(size_t bytes, int protection)
{
    size_t page = os_page_bytes();
    void *seed = map_anonymous(page, protection);
    if (!seed)
        return NULL;
    munlock(seed, page);
    void *start = mremap(seed, page, bytes, MREMAP_MAYMOVE);
    if (start != MAP_FAILED)
        return start;
    munmap(seed, page);
    return NULL;
}

static void *map(size_t bytes, int protection)
{
    void *start = map_anonymous(bytes, protection);
    return start || errno != EAGAIN ? start : map_unlocked(bytes, protection);
}

static bool advise(uintptr_t start, uintptr_t end, int advice)
{
    return start >= end ||
           os_syscall(SYS_madvise, (long)start, (long)(end - start), advice, 0, 0, 0) == 0;
}

void *os_reserve(size_t bytes)
{
    bytes = round_up(bytes, os_page_bytes());
    char *mapped = map(bytes + HUGE_PAGE, PROT_NONE);
    if (!mapped)
        return NULL;
    char *start = (char *)round_up((uintptr_t)mapped, HUGE_PAGE);
    os_unmap(mapped, (size_t)(start - mapped));
    os_unmap(start + bytes, (size_t)(mapped + HUGE_PAGE - start));
    advise((uintptr_t)start, (uintptr_t)start + bytes, MADV_DONTDUMP);
    return start;
}

/* The kernel lists this advice with the mapping. */
void os_mark_as_own(void *start, size_t bytes)
{
    advise((uintptr_t)start, (uintptr_t)start + bytes, MADV_RANDOM);
}

void *os_map(size_t bytes)
{
    void *start = map(bytes, PROT_READ | PROT_WRITE);
    if (start)
        os_mark_as_own(start, bytes);
    return start;
}

void os_unmap(void *start, size_t bytes)
{
    if (start && bytes)
        munmap(start, bytes);
}

static bool protect(const void *start, size_t bytes, int protection)
{
    uintptr_t first = round_down((uintptr_t)start, os_page_bytes());
    size_t length = (uintptr_t)start + bytes - first;
    return os_syscall(SYS_mprotect, (long)first, (long)length, protection, 0, 0, 0) == 0;
}

bool os_allow_reading(void *start, size_t bytes)
{
    return protect(start, bytes, PROT_READ);
}

static bool commit(void *start, size_t bytes, int protection)
{
    advise(round_down((uintptr_t)start, os_page_bytes()), (uintptr_t)start + bytes, MADV_DODUMP);
    return protect(start, bytes, protection);
}

bool os_commit(void *start, size_t bytes)
{
    return commit(start, bytes, PROT_READ | PROT_WRITE);
}

bool os_commit_for_code(void *start, size_t bytes)
{
    return commit(start, bytes, PROT_READ | PROT_WRITE | PROT_EXEC);
}

bool os_release(void *start, size_t bytes)
{
    size_t page = os_page_bytes();
    return advise(round_up((uintptr_t)start, page), round_down((uintptr_t)start + bytes, page),
                  MADV_DONTNEED);
}

UNSANITIZED void os_touch(void *start, size_t bytes)
{
    for (size_t at = 0, page = os_page_bytes(); at < bytes; at += page) {
        char zero = 0;
        __atomic_compare_exchange_n((volatile char *)start + at, &zero, 0, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    }
}

void os_use_huge_pages(void *start, size_t bytes, bool wanted)
{
    advise((uintptr_t)start, (uintptr_t)start + bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* An asynchronous msync only checks its range. If it is refused, reading tells nearly as much. */
UNSANITIZED bool os_copy_if_readable(void *to, const void *from, size_t bytes)
{
    long result = os_calls_are_filtered()
                      ? -EPERM
                      : os_syscall(SYS_process_vm_readv, os_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0),
                                   (long)&(struct iovec){to, bytes}, 1,
                                   (long)&(struct iovec){(void *)from, bytes}, 1, 0);
    if (result >= 0 || result == -EFAULT || !os_is_readable((void *)round_down((uintptr_t)from, 8)))
        return result == (long)bytes;
    for (size_t i = 0; i < bytes; i++)
        ((char *)to)[i] = ((const volatile char *)from)[i];
    return true;
}

bool os_is_mapped(const void *address)
{
    uintptr_t page = round_down((uintptr_t)address, os_page_bytes());
    valgrind_ignore_errors(true);
    long result = os_syscall(SYS_msync, (long)page, 1, MS_ASYNC, 0, 0, 0);
    valgrind_ignore_errors(false);
    return result == 0 || (result != -ENOMEM && os_is_readable((const void *)page));
}

static bool swap_is_empty(void)
{
    struct sysinfo machine = {0};
    return os_syscall(SYS_sysinfo, (long)&machine, 0, 0, 0, 0, 0) == 0 &&
           machine.freeswap == machine.totalswap;
}

/* To mincore, a page in swap looks untouched. /proc/self/pagemap knows better, but would take a
 * descriptor that the program may be counting on, or may close. */
void os_visit_touched(const char *start, const char *end, os_range_fn *visit, void *context)
{
    enum { BATCH = 512 };
    size_t page = os_page_bytes();
    for (bool can_tell = !os_calls_are_filtered() && swap_is_empty(); start < end;) {
        unsigned char resident[BATCH] = {0};
        uintptr_t first = round_down((uintptr_t)start, page);
        size_t bytes = MIN(BATCH * page, (uintptr_t)end - first);
        can_tell = can_tell &&
                   !os_syscall(SYS_mincore, (long)first, (long)bytes, (long)resident, 0, 0, 0) &&
                   swap_is_empty();
        for (size_t i = 0; i < BATCH && start < end; i++) {
            const char *next = MIN(end, (const char *)(first + (i + 1) * page));
            if (!can_tell || resident[i] & 1)
                visit(start, next, context);
            start = next;
        }
    }
}
