/* A key-value server that speaks Redis's protocol on loopback, under redis-benchmark. Its cache
 * evicts the entry that was used longest ago. An operation is a command. The client takes a core,
 * and waiting for it is no delay. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs.h"

enum { COMMANDS = 2000000, ENTRIES = 200000, KEYS_PER_ENTRY = 4, ROUNDS = 2 };
enum { MOST_SOCKETS = 64, MOST_WORDS = 3, INPUT_BYTES = 32 << 10, OUTPUT_BYTES = 64 << 10 };

struct string {
    size_t size;
    char bytes[];
};

struct entry {
    struct entry *next, *newer, *older;
    struct string *key, *value;
};
TYPE(entry_type, struct entry, next, newer, older, key, value);

struct cache {
    struct entry **buckets;
    struct entry *ring; /* holds no key; `older` leads to the newest entry */
    size_t count, capacity;
};

struct client {
    char input[INPUT_BYTES + 1];
    size_t filled;
};

struct server {
    struct thread *thread;
    struct cache cache;
    struct pollfd sockets[MOST_SOCKETS]; /* the first listens */
    struct client *clients;
    char output[OUTPUT_BYTES];
    size_t written;
};

/* ---- The cache ---- */

static bool is_equal(const struct string *string, const char *bytes, size_t size)
{
    return string->size == size && memcmp(string->bytes, bytes, size) == 0;
}

/* The link that points to the key's entry, or the null one at the end of its chain. */
static struct entry **find(const struct cache *cache, const struct string *key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < key->size; i++)
        hash = (hash ^ (unsigned char)key->bytes[i]) * 0x100000001b3;
    struct entry **link = &cache->buckets[hash % cache->capacity];
    while (*link && !is_equal((*link)->key, key->bytes, key->size))
        link = &(*link)->next;
    return link;
}

static void take_from_ring(struct entry *entry)
{
    STORE(&entry->newer->older, entry->older);
    STORE(&entry->older->newer, entry->newer);
}

static void add_as_newest(struct cache *cache, struct entry *entry)
{
    STORE(&entry->newer, cache->ring);
    STORE(&entry->older, cache->ring->older);
    STORE(&entry->older->newer, entry);
    STORE(&cache->ring->older, entry);
}

static void drop(struct cache *cache, struct entry **link)
{
    struct entry *entry = *link;
    STORE(link, entry->next);
    take_from_ring(entry);
    cache->count--;
    FREE(entry->key);
    FREE(entry->value);
    FREE(entry);
}

/* Takes over the key and the value. */
static void put(struct cache *cache, struct string *key, struct string *value)
{
    struct entry **link = find(cache, key), *entry = NEW(entry_type);
    if (*link)
        drop(cache, link);
    STORE(&entry->key, key);
    STORE(&entry->value, value);
    STORE(&entry->next, *link);
    STORE(link, entry);
    add_as_newest(cache, entry);
    if (++cache->count > cache->capacity)
        drop(cache, find(cache, cache->ring->newer->key));
}

static const struct string *get(struct cache *cache, const struct string *key)
{
    struct entry *entry = *find(cache, key);
    if (!entry)
        return NULL;
    take_from_ring(entry);
    add_as_newest(cache, entry);
    return entry->value;
}

/* The client's keys are random, so the checksum counts only what is amiss. */
static void check_cache(struct thread *thread, const struct cache *cache)
{
    size_t sound = 0;
    const struct string *model = cache->ring->older->value;
    for (const struct entry *entry = cache->ring->older; entry->key; entry = entry->older)
        sound +=
            *find(cache, entry->key) == entry && is_equal(entry->value, model->bytes, model->size);
    check(thread, cache->count - sound);
}

/* ---- The protocol ---- */

static void reply(struct server *server, const char *bytes, size_t size)
{
    if (size > OUTPUT_BYTES - server->written)
        errx(EXIT_FAILURE, "the client sent more commands at once than it was asked to");
    memcpy(server->output + server->written, bytes, size);
    server->written += size;
}

static void reply_string(struct server *server, const struct string *string)
{
    char head[32];
    reply(server, head, (size_t)sprintf(head, "$%zu\r\n", string->size));
    reply(server, string->bytes, string->size);
    reply(server, "\r\n", 2);
}

static void execute(struct server *server, struct string **words, size_t count)
{
    if (count == 3 && is_equal(words[0], "SET", 3)) {
        put(&server->cache, words[1], words[2]);
        reply(server, "+OK\r\n", 5);
        count = 1;
    } else if (count == 2 && is_equal(words[0], "GET", 3)) {
        const struct string *value = get(&server->cache, words[1]);
        value ? reply_string(server, value) : reply(server, "$-1\r\n", 5);
    } else { /* the client asks for settings, and is given each one's name as its value */
        reply(server, "*2\r\n", 4);
        reply_string(server, words[count - 1]);
        reply_string(server, words[count - 1]);
    }
    while (count)
        FREE(words[--count]);
    FREE(words);
}

/* Reads "*3\r\n" or "$3\r\n", and returns what follows; or NULL if that has not all arrived. */
static const char *read_number(const char *text, const char *end, size_t *number)
{
    char *after;
    if (text == end)
        return NULL;
    *number = strtoul(text + 1, &after, 10);
    return end - after >= 2 ? after + 2 : NULL;
}

/* Serves the command at `text`, and returns its end; or NULL if it has not all arrived. */
static const char *serve_command(struct server *server, const char *text, const char *end)
{
    const char *starts[MOST_WORDS];
    size_t count, sizes[MOST_WORDS];
    if (!(text = read_number(text, end, &count)))
        return NULL;
    if (count < 1 || count > MOST_WORDS)
        errx(EXIT_FAILURE, "the client sent a command of %zu words", count);
    for (size_t i = 0; i < count; i++) {
        starts[i] = read_number(text, end, &sizes[i]);
        if (!starts[i] || sizes[i] > INPUT_BYTES || sizes[i] + 2 > (size_t)(end - starts[i]))
            return NULL;
        text = starts[i] + sizes[i] + 2;
    }
    struct string **words = NEW_POINTERS(count);
    for (size_t i = 0; i < count; i++) {
        STORE(&words[i], NEW_DATA(sizeof **words + sizes[i]));
        words[i]->size = sizes[i];
        memcpy(words[i]->bytes, starts[i], sizes[i]);
    }
    execute(server, words, count);
    server->thread->operations++;
    end_operation(server->thread, server->thread->operations, 8);
    return text;
}

/* ---- Sockets ---- */

static void serve_client(struct server *server, struct pollfd *socket, struct client *client)
{
    ssize_t got = TEMP_FAILURE_RETRY(
        read(socket->fd, client->input + client->filled, INPUT_BYTES - client->filled));
    if (got <= 0) {
        close(socket->fd);
        socket->fd = -1;
        client->filled = 0;
        return;
    }
    char *end = client->input + client->filled + got;
    const char *next = client->input;
    *end = '\0';
    server->written = 0;
    server->thread->step_start_ns = now_ns();
    for (const char *after; (after = serve_command(server, next, end));)
        next = after;
    end_step(server->thread);
    client->filled = (size_t)(end - next);
    memmove(client->input, next, client->filled);
    (void)TEMP_FAILURE_RETRY(send(socket->fd, server->output, server->written, MSG_NOSIGNAL));
}

static void accept_client(struct server *server)
{
    size_t slot = 1;
    while (slot < MOST_SOCKETS && server->sockets[slot].fd >= 0)
        slot++;
    if (slot < MOST_SOCKETS)
        server->sockets[slot].fd = accept4(server->sockets[0].fd, NULL, NULL, SOCK_CLOEXEC);
}

/* Returns the port, which the kernel chooses. */
static unsigned listen_on_loopback(struct server *server)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) ||
        listen(listener, MOST_SOCKETS) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        err(EXIT_FAILURE, "cannot listen on loopback");
    for (size_t i = 0; i < MOST_SOCKETS; i++)
        server->sockets[i] = (struct pollfd){i ? -1 : listener, POLLIN, 0};
    return ntohs(address.sin_port);
}

static pid_t start_client(unsigned port, const char *tests, size_t commands, size_t keys)
{
    char numbers[3][24];
    snprintf(numbers[0], sizeof *numbers, "%u", port);
    snprintf(numbers[1], sizeof *numbers, "%zu", commands);
    snprintf(numbers[2], sizeof *numbers, "%zu", keys);
    const char *argv[] = {"redis-benchmark",
                          "-h",
                          "127.0.0.1",
                          "-p",
                          numbers[0],
                          "-n",
                          numbers[1],
                          "-r",
                          numbers[2],
                          "-t",
                          tests,
                          "-d",
                          "256",
                          "-c",
                          "16",
                          "-P",
                          "64",
                          "-q",
                          NULL};
    pid_t client;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawnp(&client, argv[0], &actions, NULL, (char **)argv, environ))
        skip("redis-benchmark is not on PATH");
    posix_spawn_file_actions_destroy(&actions);
    return client;
}

static void serve_until_exit(struct server *server, pid_t client)
{
    int status = 0;
    for (int ready = 1; ready > 0 || waitpid(client, &status, WNOHANG) == 0;) {
        ready = poll(server->sockets, MOST_SOCKETS, 1);
        for (size_t i = 1; ready > 0 && i < MOST_SOCKETS; i++)
            if (server->sockets[i].revents)
                serve_client(server, &server->sockets[i], &server->clients[i]);
        if (ready > 0 && server->sockets[0].revents)
            accept_client(server);
    }
    if (status)
        errx(EXIT_FAILURE, "redis-benchmark failed");
}

void run_key_value(struct thread *thread)
{
    size_t capacity = live_share(thread, ENTRIES), keys = capacity * KEYS_PER_ENTRY;
    size_t commands = work_share(thread, COMMANDS) / ROUNDS / 2 + 1;
    struct server server = {.thread = thread,
                            .cache = {NEW_POINTERS(capacity), NEW(entry_type), 0, capacity},
                            .clients = calloc(MOST_SOCKETS, sizeof(struct client))};
    STORE(&server.cache.ring->key, NULL);
    STORE(&server.cache.ring->value, NULL);
    STORE(&server.cache.ring->newer, server.cache.ring);
    STORE(&server.cache.ring->older, server.cache.ring);
    unsigned port = listen_on_loopback(&server);
    serve_until_exit(&server, start_client(port, "set", 2 * capacity, keys));
    thread->operations = 0;
    start_timing(thread);
    for (int round = 0; round < ROUNDS; round++)
        serve_until_exit(&server, start_client(port, "set,get", commands, keys));
    stop_timing(thread);
    check_cache(thread, &server.cache);
    free(server.clients);
}
