/* Answers requests from outside, one at a time. */
#include "inspect/listener.h"

#include "inspect/dump.h"
#include "inspect/request.h"
#include "threads/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum { BACKLOG = 8, SECONDS_TO_ASK = 5 };
enum { CLOSE_IN_OWN_TABLE = 2 }; /* CLOSE_RANGE_UNSHARE, which musl's headers lack */

/* The process that has started a listener, and the one in which that has opened its socket. */
static _Atomic uint32_t served_process, ready_process;

/* Gives the thread descriptors of its own. The program can then neither close them nor hand them to
 * a child, and the thread keeps none of the program's open. */
static int open_socket(void)
{
    struct sockaddr_un address;
    socklen_t length = request_address(&address, os_process_id());
    if (syscall(SYS_close_range, STDERR_FILENO + 1, INT_MAX, CLOSE_IN_OWN_TABLE))
        return -1;
    int listening = fcntl(socket(AF_UNIX, SOCK_STREAM, 0), F_DUPFD, STDERR_FILENO + 1);
    if (listening < 0 || bind(listening, (struct sockaddr *)&address, length) ||
        listen(listening, BACKLOG))
        return -1;
    syscall(SYS_close_range, 0, listening - 1, 0);
    return listening;
}

/* The rule is a debugger's. A process that changed its user, or that forbade core dumps, is
 * root's. */
static bool is_owner(uid_t user)
{
    return user == 0 || (user == geteuid() && prctl(PR_GET_DUMPABLE) == 1);
}

static int serve(int connection)
{
    if (!is_owner(request_peer(connection).uid))
        return EACCES;
    struct request_message asked;
    request_prepare(&asked);
    struct timeval patience = {.tv_sec = SECONDS_TO_ASK};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (os_syscall(SYS_recvmsg, connection, (long)&asked.header, 0, 0, 0, 0) != 1)
        return EPROTO;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&asked.header);
    if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(int)))
        return EPROTO;
    int file;
    memcpy(&file, CMSG_DATA(rights), sizeof file);
    return asked.kind == REQUEST_SNAPSHOT  ? dump_to_descriptor(write_snapshot, file)
           : asked.kind == REQUEST_PROFILE ? dump_to_descriptor(write_profile, file)
                                           : EPROTO;
}

/* Its blocking calls are bare, since the C library's are interposed for the program's threads. */
static void *run_listener(void *unused)
{
    thread_become_background("mayfly inspect");
    int listening = open_socket();
    if (listening < 0)
        os_say("MAYFLY_INSPECT: cannot listen: %s", strerror(errno));
    atomic_store(&ready_process, (uint32_t)os_process_id());
    os_wake(&ready_process, 1);
    if (listening < 0) {
        os_leave_background();
        return unused;
    }
    for (;;) {
        int connection = (int)os_syscall(SYS_accept4, listening, 0, 0, 0, 0, 0);
        if (connection < 0) {
            os_sleep(10 * MILLISECOND);
            continue;
        }
        unsigned char error = (unsigned char)serve(connection);
        os_syscall(SYS_sendto, connection, (long)&error, 1, MSG_NOSIGNAL, 0, 0);
        syscall(SYS_close_range, 0, listening - 1, 0);
        syscall(SYS_close_range, listening + 1, INT_MAX, 0);
    }
    return unused;
}

void listener_start(void)
{
    uint32_t process = (uint32_t)os_process_id();
    if (atomic_load(&served_process) == process ||
        atomic_exchange(&served_process, process) == process)
        return;
    if (!os_spawn_for_ever(run_listener, NULL)) {
        os_say("MAYFLY_INSPECT: cannot make a thread to listen");
        return;
    }
    for (uint32_t ready; (ready = atomic_load(&ready_process)) != process;)
        os_wait(&ready_process, ready, FOREVER);
}
