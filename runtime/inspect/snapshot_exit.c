/* Writes a snapshot when the program exits. */
#include "inspect/snapshot.h"

#include "heap/layout.h"
#include "os/output.h"
#include "threads/thread.h"

#include <errno.h>
#include <mayfly/snapshot.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Kept from start-up, since the program may change its environment and its directory. */
static char *pattern, *directory;
static int first_process;

static void write_at_exit(void)
{
    if (os_process_id() != first_process && !strstr(pattern, "%p"))
        return;
    if (this_thread.busy) {
        os_say("MAYFLY_SNAPSHOT: no snapshot, as exit was called from inside a Mayfly call");
        return;
    }
    char name[OS_PATH_BYTES] = ""; /* zeroed, or what old frames left here would be roots */
    char *path = NULL;
    int error = os_expand_path(name, pattern);
    bool relative = *pattern != '/' && directory;
    if (!error &&
        asprintf(&path, "%s%s%s", relative ? directory : "", relative ? "/" : "", name) < 0)
        return;
    if (!error && mf_snapshot(path))
        error = errno;
    if (error)
        os_say("MAYFLY_SNAPSHOT: cannot write %s: %s", path ? path : pattern, strerror(error));
    free(path);
}

void snapshot_at_exit(const char *path_pattern)
{
    layout_never_share();
    first_process = os_process_id();
    directory = getcwd(NULL, 0);
    pattern = strdup(path_pattern);
    if (!pattern || atexit(write_at_exit))
        os_say("MAYFLY_SNAPSHOT: there will be no snapshot: out of memory");
}
