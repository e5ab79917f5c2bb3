/* A walk goes through the records. At their end it asks the kernel how many threads there are,
 * which takes microseconds, and reads /proc/self/task only if some are unknown.
 *
 * The count comes first. If as many recorded threads still exist after it, they were all there was
 * at that moment, and any later thread descends from one that the walk has met. */
#include "os/linux/tasks.h"

#include "os/linux/libc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define TASKS "/proc/self/task"

/* The kernel's flag for the threads that serve io_uring, which take no signals. */
enum { IO_WORKER = 0x10, FIELDS_BEFORE_FLAGS = 7 };
enum { TRIES = 3, CLOCK_KIND_BITS = 3 };

/* Both belong to whoever holds the records. */
static struct record stand_in;
static int last_error;

static bool frozen;

void tasks_freeze(void)
{
    frozen = true;
}

int os_threads_error(void)
{
    return last_error;
}

static long open_path(const char *path)
{
    return os_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
}

static long count_tasks(void)
{
    struct stat status = {0};
    long error = os_syscall(SYS_newfstatat, AT_FDCWD, (long)TASKS, (long)&status, 0, 0, 0);
    return error ? error : (long)status.st_nlink - 2;
}

static bool is_io_worker(int id)
{
    char text[128];
    snprintf(text, sizeof text, TASKS "/%d/stat", id);
    long file = open_path(text);
    if (file < 0)
        return false;
    long bytes = os_syscall(SYS_read, file, (long)text, sizeof text - 1, 0, 0, 0);
    os_syscall(SYS_close, file, 0, 0, 0, 0, 0);
    text[MAX(bytes, 0)] = '\0';
    const char *at = strrchr(text, ')');
    for (int i = 0; at && i < FIELDS_BEFORE_FLAGS; i++)
        at = strchr(at + 1, ' ');
    return at && strtoul(at, NULL, 10) & IO_WORKER;
}

/* The kernel keeps a main thread that has ended, but not its link to the program. */
static bool main_has_ended(void)
{
    char byte;
    return os_syscall(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)&byte, 1, 0, 0) ==
               -ENOENT &&
           count_tasks() > 0;
}

static int find_id(struct record *record)
{
    if (atomic_load(&record->foreign) || !record_exists(record) ||
        (!atomic_load(&record->tells) && record_is_main(record) && main_has_ended()))
        return 0;
    return atomic_load(&record->id);
}

int tasks_id(struct record *record)
{
    if (record == &stand_in)
        return OS_UNLISTED_THREADS;
    if (!frozen)
        record->last_found_id = find_id(record);
    return record->last_found_id;
}

static bool is_alone(void)
{
    return libc_next_thread(pthread_self()) == pthread_self();
}

/* An emulator's threads are among those that the C library does not know. */
static void meet_task(int id, bool alone)
{
    struct record *record = id > 0 ? records_expect(id) : NULL;
    if (record && !atomic_load(&record->handle) && !atomic_load(&record->foreign) &&
        (alone ? is_alone() : is_io_worker(id)))
        atomic_store(&record->foreign, true);
}

/* Returns an errno value. */
static int list_tasks(void)
{
    char process[16] = "";
    os_syscall(SYS_readlinkat, AT_FDCWD, (long)"/proc/self", (long)process, sizeof process - 1, 0,
               0);
    /* The ids of another namespace would be those of other threads. */
    if (strtol(process, NULL, 10) != os_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0))
        return ESRCH;
    long directory = open_path(TASKS);
    if (directory < 0)
        return (int)-directory;
    bool alone = is_alone();
    _Alignas(struct dirent) static char entries[4096];
    long bytes;
    while ((bytes = os_syscall(SYS_getdents64, directory, (long)entries, sizeof entries, 0, 0, 0)) >
           0)
        for (char *at = entries; at < entries + bytes; at += ((struct dirent *)at)->d_reclen)
            meet_task((int)strtol(at + offsetof(struct dirent, d_name), NULL, 10), alone);
    os_syscall(SYS_close, directory, 0, 0, 0, 0, 0);
    return (int)-bytes;
}

static struct record *after(struct record *record, const struct record *last)
{
    return record == last ? NULL : atomic_load(&record->next);
}

/* A thread that tells of its end waits for the records to be released, so its descriptor can be
 * read. The ring needs no lock either: a thread that joins it behind the reader descends from one
 * that the walk has met. */
static bool ring_is_recorded(const struct record *last)
{
    for (pthread_t thread = pthread_self();
         (thread = libc_next_thread(thread)) != pthread_self();) {
        struct record *record = thread ? records_first() : NULL;
        while (record && (atomic_load(&record->handle) != thread || !atomic_load(&record->tells)))
            record = after(record, last);
        if (!record)
            return false;
    }
    return true;
}

/* Whether every thread has a record, up to `last`. */
static bool all_are_recorded(const struct record *last)
{
    if (is_alone())
        return true;
    long unknown = count_tasks();
    last_error = (int)MAX(-unknown, 0);
    if (unknown < 0)
        return ring_is_recorded(last);
    for (struct record *record = records_first(); record; record = after(record, last))
        unknown -= record_exists(record);
    return !unknown;
}

struct record *tasks_next(struct record *record)
{
    if (!record)
        return records_first();
    if (record == &stand_in)
        return NULL;
    for (int tries = 0; !frozen && !atomic_load(&record->next); tries++) {
        if (all_are_recorded(record)) {
            memset(stand_in.upper, 0, sizeof stand_in.upper);
            return NULL;
        }
        if (tries == TRIES || last_error)
            return &stand_in;
        int error = errno;
        last_error = atomic_load(&record->next) ? 0 : list_tasks();
        errno = error;
        if (last_error)
            return &stand_in;
    }
    return atomic_load(&record->next);
}

bool tasks_exclude_raw_clone(void)
{
    /* The C library names the clock after the id that it has for the thread. */
    clockid_t clock = 0;
    int id = (int)os_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0);
    if (!pthread_getcpuclockid(pthread_self(), &clock) && ~clock >> CLOCK_KIND_BITS == id)
        return false;
    struct record *record = records_expect(id);
    if (record)
        atomic_store(&record->foreign, true);
    return true;
}

void tasks_start(void)
{
    if (is_alone() && count_tasks() > 1)
        list_tasks();
}
