/* An epoll server on loopback that sends each line back reversed, and clients that check it.
 *
 * The kernel holds the only pointer to a connection, which is therefore pinned. Its buffers hang
 * from it, and nothing is ever freed. Blocking calls need no care: they get no EINTR. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for accept4 */
#endif
#include <mayfly.h>

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { CLIENTS = 4, VISITS = 25, LINES = 20, LONGEST_LINE = 20000, PIECE = 4096 };

struct reply {
    struct reply *next;
    size_t length, sent;
    char text[];
};
MF_FLEX_TYPE(reply_type, struct reply, text, next);

struct connection {
    int socket;
    char *input; /* the start of a line */
    size_t length;
    struct reply *first, *last;
};
MF_TYPE(connection_type, struct connection, input, first, last);

static void require(bool done, const char *what)
{
    if (!done) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static void queue_reply(struct connection *connection, const char *line, size_t length)
{
    struct reply *reply = mf_new_flex(&reply_type, length + 1);
    require(reply, "mf_new_flex");
    for (size_t i = 0; i < length; i++)
        reply->text[i] = line[length - 1 - i];
    reply->text[length] = '\n';
    reply->length = length + 1;
    mf_store(connection->first ? &connection->last->next : &connection->first, reply);
    mf_store(&connection->last, reply);
}

/* These two go on until the socket would block, and return false if the connection is over. */
static bool receive(struct connection *connection)
{
    for (;;) {
        char *input = mf_realloc(connection->input, connection->length + PIECE);
        require(input, "mf_realloc");
        mf_store(&connection->input, input);
        ssize_t got = read(connection->socket, input + connection->length, PIECE);
        if (got <= 0)
            return got < 0 && errno == EAGAIN;
        char *line = input, *end = input + connection->length + got;
        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1)
            queue_reply(connection, line, (size_t)(stop - line));
        connection->length = (size_t)(end - line);
        memmove(input, line, connection->length);
    }
}

static bool flush(struct connection *connection)
{
    for (struct reply *reply; (reply = connection->first);) {
        ssize_t sent = send(connection->socket, reply->text + reply->sent,
                            reply->length - reply->sent, MSG_NOSIGNAL);
        if (sent < 0)
            return errno == EAGAIN;
        reply->sent += (size_t)sent;
        if (reply->sent == reply->length)
            mf_store(&connection->first, reply->next);
    }
    return true;
}

static void welcome(int poller, int listener)
{
    struct connection *connection = mf_new(&connection_type);
    require(connection && mf_store(&connection->input, mf_alloc_data(PIECE)), "mf_new");
    connection->socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    require(connection->socket >= 0, "accept4");
    mf_pin(connection);
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = connection}};
    require(epoll_ctl(poller, EPOLL_CTL_ADD, connection->socket, &event) == 0, "epoll_ctl");
}

static void serve(int listener, int connections)
{
    int poller = epoll_create1(0);
    struct epoll_event events[16] = {{EPOLLIN, {.ptr = NULL}}};
    require(epoll_ctl(poller, EPOLL_CTL_ADD, listener, events) == 0, "epoll_ctl");
    while (connections) {
        int ready = epoll_wait(poller, events, 16, -1);
        require(ready > 0, "epoll_wait");
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!connection) {
                welcome(poller, listener);
            } else if (!receive(connection) || !flush(connection)) {
                close(connection->socket);
                mf_unpin(connection);
                connections--;
            }
        }
    }
}

static struct sockaddr_in address;
static atomic_int wrong;

static void ask(int server, size_t length)
{
    char *line = mf_alloc_data(length + 1), *reply = mf_alloc_data(length + 1);
    require(line && reply, "mf_alloc_data");
    for (size_t i = 0; i <= length; i++)
        line[i] = (char)(i < length ? 'a' + (i + length) % 26 : '\n');
    require(write(server, line, length + 1) == (ssize_t)length + 1, "write");
    require(recv(server, reply, length + 1, MSG_WAITALL) == (ssize_t)length + 1, "recv");
    size_t same = 0;
    while (same < length && reply[same] == line[length - 1 - same])
        same++;
    wrong += same != length;
}

static void *visit(void *unused)
{
    for (size_t i = 0; i < VISITS; i++) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        require(connect(server, (struct sockaddr *)&address, sizeof address) == 0, "connect");
        for (size_t line = 0; line < LINES; line++)
            ask(server, (i * LINES + line) * 7919 % LONGEST_LINE);
        close(server);
    }
    return unused;
}

int main(void)
{
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t bytes = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&address, bytes) == 0 && listen(listener, 64) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &bytes) == 0,
            "listen");
    pthread_t clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        pthread_create(&clients[i], NULL, visit, NULL);
    serve(listener, CLIENTS * VISITS);
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(clients[i], NULL);
    printf("%d of %d replies were wrong\n", wrong, CLIENTS * VISITS * LINES);
    return wrong != 0;
}
