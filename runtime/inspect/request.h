/* How the `mayfly` command asks a running program for a file. It connects to a Unix socket that is
 * named for the process, and sends one byte along with the descriptor to write to. The answer, once
 * the file is whole, is one byte: 0 or an errno value. */
#ifndef MAYFLY_INSPECT_REQUEST_H
#define MAYFLY_INSPECT_REQUEST_H

#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { REQUEST_SNAPSHOT = 's', REQUEST_PROFILE = 'p' };

/* The name is abstract, so no file is left behind, and each end must check who the other is. */
static inline socklen_t request_address(struct sockaddr_un *address, int process)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "mayfly-%d", process);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* A request, laid out for sendmsg and recvmsg. */
struct request_message {
    char kind;
    struct iovec part;
    struct msghdr header;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void request_prepare(struct request_message *request)
{
    *request = (struct request_message){.part = {&request->kind, 1},
                                        .header = {.msg_iov = &request->part,
                                                   .msg_iovlen = 1,
                                                   .msg_control = request->control,
                                                   .msg_controllen = sizeof request->control}};
}

/* Who is at the other end; nobody, if that cannot be told. */
static inline struct ucred request_peer(int connection)
{
    struct ucred peer = {.pid = 0, .uid = (uid_t)-1};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

#endif
