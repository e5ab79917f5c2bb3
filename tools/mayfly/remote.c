/* The `snapshot` and `profile` commands, which ask a running program for a file. */
#include "commands.h"
#include "request.h"
#include "support.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool reach(int connection, int process)
{
    struct sockaddr_un address;
    socklen_t length = request_address(&address, process);
    if (connect(connection, (struct sockaddr *)&address, length) == 0)
        return request_peer(connection).pid == process ||
               complain("another process listens in the name of process %d", process);
    if (errno != ECONNREFUSED)
        return complain("cannot reach process %d: %s", process, strerror(errno));
    if (kill(process, 0) && errno == ESRCH)
        return complain("there is no process %d", process);
    return complain("process %d does not listen. It must run with MAYFLY_INSPECT=1, have allocated "
                    "something, and be in the same container as this command",
                    process);
}

/* A refusal comes before the request is read, so the answer counts even if sending failed. */
static bool ask(int connection, int process, char kind, int file)
{
    struct request_message request;
    request_prepare(&request);
    request.kind = kind;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&request.header);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    sendmsg(connection, &request.header, MSG_NOSIGNAL);
    unsigned char error;
    if (read(connection, &error, 1) != 1)
        return complain("process %d ended before it answered", process);
    if (error == EACCES)
        return complain("process %d answers only its owner and root", process);
    return !error || complain("process %d could not write the file: %s", process, strerror(error));
}

/* By job control or a debugger. The state follows the name, which may hold brackets too. */
static bool is_stopped(int process)
{
    char *path = new_text("/proc/%d/stat", process), text[128] = "";
    FILE *file = fopen(path, "r");
    free(path);
    if (!file)
        return false;
    const char *name_end = fread(text, 1, sizeof text - 1, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    return name_end && strncasecmp(name_end, ") t", 3) == 0;
}

static bool fetch(int process, char kind, FILE *file)
{
    if (is_stopped(process))
        complain("process %d is stopped, and can answer only once it goes on", process);
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    bool fetched = reach(connection, process) && ask(connection, process, kind, fileno(file));
    close(connection);
    return fetched;
}

static bool fetch_snapshot(int process, FILE *out)
{
    return fetch(process, REQUEST_SNAPSHOT, out);
}

static bool fetch_profile(int process, FILE *out)
{
    FILE *bare = tmpfile();
    if (!bare)
        return complain("cannot make a temporary file: %s", strerror(errno));
    bool fetched = fetch(process, REQUEST_PROFILE, bare) && fseek(bare, 0, SEEK_SET) == 0 &&
                   add_lines(bare, out);
    fclose(bare);
    return fetched;
}

static char *_Atomic draft;

static void remove_draft(int number)
{
    if (draft)
        unlink(draft);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_draft_if_ended(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], remove_draft) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

/* The file is new, so it is private whatever had its name, and it gets that name only when
 * whole. */
static bool save(const char *path, bool (*write)(int process, FILE *out), int process)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return complain("%s is not a regular file; - stands for standard output", path);
    draft = new_text("%s.XXXXXX", path);
    remove_draft_if_ended();
    int file = mkstemp(draft);
    FILE *out = file < 0 ? NULL : fdopen(file, "wb");
    bool written = out ? write(process, out) : complain("%s: %s", path, strerror(errno));
    if (out && (ferror(out) | fclose(out) || (written && rename(draft, path))))
        written = complain("%s: %s", path, strerror(errno));
    if (out && !written)
        unlink(draft);
    free(atomic_exchange(&draft, NULL));
    return written;
}

bool fetch_from_process(const char *id, bool profile, const char *path)
{
    char *end;
    long process = strtol(id, &end, 10);
    if (!isdigit((unsigned char)*id) || *end || process < 1 || process > INT_MAX)
        return complain("'%s' is not a process id", id);
    bool (*write)(int, FILE *) = profile ? fetch_profile : fetch_snapshot;
    return strcmp(path, "-") == 0 ? write((int)process, stdout) : save(path, write, (int)process);
}
