/* Tracks written pages with userfaultfd's asynchronous write protection and the PAGEMAP_SCAN ioctl.
 * Both came with Linux 6.7, so their constants are spelled out here for older headers. */
#include "os/tracking.h"

#include "os/cpu.h"
#include "os/memory.h"
#include "os/output.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define READ_WRITE_IOCTL(group, number, T)                                                         \
    (3L << 30 | (long)sizeof(T) << 16 | (group) << 8 | (number))

#define MOST_ARGUMENT_BYTES (8 * MIB)
#define WITHIN_STACK_GUARD (256 * KIB) /* the kernel maps nothing so near below a stack */

struct fault_api {
    uint64_t version, features, ioctls;
};
struct fault_registration {
    uint64_t start, bytes, mode, ioctls;
};
struct fault_protection {
    uint64_t start, bytes, mode;
};
struct scan_region {
    uint64_t start, end, categories;
};
struct scan_request {
    uint64_t size, flags, start, end, stopped_at, regions, most_regions, most_pages;
    uint64_t inverted, required, any_of, reported;
};

enum {
    FAULT_API = 0xaa,
    FAULTS_OF_USER_MODE = 1, /* any user may ask for these */
    PROTECT_UNTOUCHED_PAGES = 1 << 13,
    RESOLVE_IN_KERNEL = 1 << 15,
    WATCH_WRITES = 1 << 1,
    DO_NOT_WAKE = 1 << 1,
    SCAN_PROTECTS = 1 << 0,
    SCAN_FAILS_IF_UNTRACKED = 1 << 1,
    PAGE_WAS_WRITTEN = 1 << 1,
    REGIONS = 256,
    /* Descriptors from here on are seldom reached, so the program's own keep their usual
     * numbers. */
    HIGH_DESCRIPTOR = 1000,
};

/* The program may close a descriptor and reuse its number. Our ioctls mean nothing to other files,
 * but a close would do harm. */
struct descriptor {
    _Atomic int number; /* 0 if there is none */
    uint64_t device, inode;
    _Atomic int process; /* that opened it */
};

static struct descriptor faults, page_map;

static struct stat status_of(long number)
{
    struct stat status = {0};
    os_syscall(SYS_fstat, number, (long)&status, 0, 0, 0, 0);
    return status;
}

static bool keep(struct descriptor *descriptor, long opened)
{
    if (opened < 0)
        return false;
    struct rlimit files = {0};
    os_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, (long)&files, 0, 0);
    long lowest = (long)MIN(files.rlim_cur - files.rlim_cur / 8, HIGH_DESCRIPTOR);
    long moved = os_syscall(SYS_fcntl, opened, F_DUPFD_CLOEXEC, MAX(lowest, 3), 0, 0, 0);
    os_syscall(SYS_close, opened, 0, 0, 0, 0, 0);
    if (moved < 0)
        return false;
    struct stat status = status_of(moved);
    descriptor->device = status.st_dev;
    descriptor->inode = status.st_ino;
    descriptor->process = os_process_id();
    descriptor->number = (int)moved;
    return true;
}

static void give_back(struct descriptor *descriptor)
{
    int number = atomic_exchange(&descriptor->number, 0);
    struct stat status = status_of(number ? number : -1);
    if (number && status.st_dev == descriptor->device && status.st_ino == descriptor->inode)
        os_syscall(SYS_close, number, 0, 0, 0, 0, 0);
}

/* In the child of a raw clone, the descriptors still act on the parent's memory. */
static long control(const struct descriptor *descriptor, long request, void *argument)
{
    int number = descriptor->number;
    bool is_ours = number && descriptor->process == os_process_id();
    return is_ours ? os_syscall(SYS_ioctl, number, request, (long)argument, 0, 0, 0) : -1;
}

/* The kernel applies the limit on the main thread's stack to its lowest mapping, so that stack must
 * not be split. The kernel's random bytes lie above its frames. */
static void widen_if_main_stack(uintptr_t *start, uintptr_t *end)
{
    if (getauxval(AT_RANDOM) - *end > MOST_ARGUMENT_BYTES)
        return;
    while (os_is_mapped((const void *)*end))
        *end += os_page_bytes();
    do
        *start -= WITHIN_STACK_GUARD;
    while (os_is_mapped((const void *)*start));
}

bool os_tracking_add(const char *start, size_t bytes)
{
    uintptr_t low = (uintptr_t)start, high = low + bytes;
    widen_if_main_stack(&low, &high);
    struct fault_registration range = {low, high - low, WATCH_WRITES, 0};
    return !control(&faults, READ_WRITE_IOCTL(FAULT_API, 0, range), &range);
}

/* Growing the table of descriptors takes microseconds while a process has one thread, and over 10
 * ms once it has more. The table never shrinks. */
void os_tracking_prepare(void)
{
    struct descriptor trial = {0};
    if (!os_calls_are_filtered() &&
        keep(&trial, os_syscall(SYS_openat, AT_FDCWD, (long)"/", O_PATH | O_CLOEXEC, 0, 0, 0)))
        give_back(&trial);
}

bool os_tracking_start(const char *start, size_t bytes)
{
    struct fault_api api = {FAULT_API, PROTECT_UNTOUCHED_PAGES | RESOLVE_IN_KERNEL, 0};
    /* The process's own entry has no memory once its main thread has ended. */
    const char *path = "/proc/thread-self/pagemap";
    bool started =
        !os_calls_are_filtered() &&
        keep(&page_map,
             os_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0)) &&
        keep(&faults,
             os_syscall(SYS_userfaultfd, O_CLOEXEC | FAULTS_OF_USER_MODE, 0, 0, 0, 0, 0)) &&
        !control(&faults, READ_WRITE_IOCTL(FAULT_API, 0x3f, api), &api) &&
        os_tracking_add(start, bytes);
    if (!started)
        os_tracking_stop();
    return started;
}

void os_tracking_stop(void)
{
    give_back(&faults);
    give_back(&page_map);
}

bool os_visit_written(const char *start, const char *end, bool protect, os_range_fn *visit,
                      void *context)
{
    /* Too big for a small stack. It holds addresses in the heap, so it is cleared after use. */
    static struct scan_region regions[REGIONS];
    struct scan_request scan = {
        .size = sizeof scan,
        .flags = SCAN_FAILS_IF_UNTRACKED | (protect ? SCAN_PROTECTS : 0),
        .start = (uintptr_t)start,
        .end = (uintptr_t)end,
        .regions = (uintptr_t)regions,
        .most_regions = REGIONS,
        .required = PAGE_WAS_WRITTEN,
        .reported = PAGE_WAS_WRITTEN,
    };
    for (; scan.start < scan.end; scan.start = scan.stopped_at) {
        long count = control(&page_map, READ_WRITE_IOCTL('f', 16, scan), &scan);
        if (count < 0 || scan.stopped_at <= scan.start)
            return false;
        for (struct scan_region *region = regions; region < regions + count; region++) {
            visit((const char *)region->start, (const char *)region->end, context);
            region->start = region->end = 0;
        }
    }
    return true;
}

void os_unprotect(const char *start, const char *end)
{
    struct fault_protection range = {(uintptr_t)start, (uint64_t)(end - start), DO_NOT_WAKE};
    control(&faults, READ_WRITE_IOCTL(FAULT_API, 6, range), &range);
}
