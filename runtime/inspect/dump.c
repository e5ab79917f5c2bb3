/* Takes snapshots and profiles: on a call, on a request from outside, and at exit. */
#include "inspect/dump.h"

#include "collector/cycle.h"
#include "inspect/world.h"
#include "os/copy.h"
#include "threads/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job {
    dump_writer *write;
    struct dump dump;
    bool in_place; /* the program is ending, so it gains nothing by a copy */
    int copy;      /* its id, or 0 if the file was written without one */
    int error;     /* in that case */
};

static int write_file(void *context)
{
    const struct job *job = context;
    return job->write(&job->dump);
}

static void start_copy(void *context)
{
    struct job *job = context;
    job->dump.process = os_process_id();
    job->copy = job->in_place ? 0 : os_copy_start(write_file, job, job->dump.file.descriptor);
    if (!job->copy)
        job->error = write_file(job);
}

static NOINLINE int wait_parked(int copy)
{
    SAVE_REGISTERS();
    thread_park();
    int error = os_copy_wait(copy);
    thread_unpark();
    return error;
}

static int write_to(dump_writer *write, const char *path, bool in_place)
{
    struct job job = {.write = write, .in_place = in_place};
    int error = os_output_open(&job.dump.file, path);
    if (error)
        return error;
    world_stop(start_copy, &job);
    error = job.copy ? wait_parked(job.copy) : job.error;
    int closing_error = os_output_close(&job.dump.file);
    return error ? error : closing_error;
}

int dump_to_path(dump_writer *write, const char *path)
{
    int error = path ? write_to(write, path, false) : EINVAL;
    if (error)
        errno = error;
    return error ? -1 : 0;
}

int dump_to_descriptor(dump_writer *write, int descriptor)
{
    struct job job = {.write = write, .dump.file.descriptor = descriptor};
    while (!cycle_try_lock())
        os_sleep(100 * MICROSECOND);
    world_stop_with_cycle_lock(start_copy, &job);
    cycle_unlock();
    return job.copy ? os_copy_wait(job.copy) : job.error;
}

/* ---- At exit ---- */

/* Kept from start-up, since the program may change its environment and its directory. */
static struct wish {
    dump_writer *write;
    const char *setting;
    char *pattern;
} snapshot_wish, profile_wish;
static char *directory;
static int first_process;

static void grant(const struct wish *wish)
{
    if (!wish->pattern || (os_process_id() != first_process && !strstr(wish->pattern, "%p")))
        return;
    if (this_thread.busy) {
        os_say("%s: nothing is written, as exit was called from inside a Mayfly call",
               wish->setting);
        return;
    }
    char name[OS_PATH_BYTES] = ""; /* zeroed, or what old frames left here would be roots */
    char *path = NULL;
    int error = os_expand_path(name, wish->pattern);
    bool relative = *wish->pattern != '/' && directory;
    if (!error &&
        asprintf(&path, "%s%s%s", relative ? directory : "", relative ? "/" : "", name) < 0)
        return;
    if (!error)
        error = write_to(wish->write, path, true);
    if (error)
        os_say("%s: cannot write %s: %s", wish->setting, path ? path : wish->pattern,
               strerror(error));
    free(path);
}

static void grant_all(void)
{
    grant(&snapshot_wish);
    grant(&profile_wish);
}

void dump_at_exit(dump_writer *write, const char *setting, const char *path_pattern)
{
    struct wish *wish = write == write_snapshot ? &snapshot_wish : &profile_wish;
    *wish = (struct wish){write, setting, strdup(path_pattern)};
    if (!wish->pattern || (!first_process && atexit(grant_all)))
        os_say("%s: nothing will be written: out of memory", setting);
    if (!first_process) {
        first_process = os_process_id();
        directory = getcwd(NULL, 0);
    }
}
