/* A server with a big cache, of which each thread owns a shard. An operation is a request: it has
 * headers, gets a response, and one time in five replaces an entry. `cache` serves requests as fast
 * as it can, and `server` as they fall due. */
#include "programs.h"

enum { REQUESTS = 2400000, ENTRIES = 300000, HEADERS = 4, STEP_REQUESTS = 8 };
enum { PACED_REQUESTS = 500000, REQUESTS_PER_SECOND = 500000 };

struct entry {
    struct entry *next;
    unsigned char *value;
    size_t size, key;
};
TYPE(entry_type, struct entry, next, value);

struct cache {
    struct entry **buckets;
    size_t keys; /* also the number of buckets */
};

struct header {
    struct header *next;
    unsigned char *text;
    size_t size;
};
TYPE(header_type, struct header, next, text);

struct request {
    struct header *headers;
    size_t key;
    bool writes;
};
TYPE(request_type, struct request, headers);

struct response {
    struct request *request;
    unsigned char *body;
    size_t size;
};
TYPE(response_type, struct response, request, body);

/* The link that points to the key's entry, or the null one at the end of its chain. */
static struct entry **find(const struct cache *cache, size_t key)
{
    uint64_t hash = key * 0x9e3779b97f4a7c15 >> 32;
    struct entry **link = &cache->buckets[hash * cache->keys >> 32];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static void put(struct thread *thread, const struct cache *cache, size_t key)
{
    struct entry **link = find(cache, key), *old = *link, *entry = NEW(entry_type);
    entry->key = key;
    entry->size = 32 + random_below(thread, 448);
    STORE(&entry->value, new_bytes(entry->size, random_bits(thread)));
    STORE(&entry->next, old ? old->next : NULL);
    STORE(link, entry);
    if (PEER_FREES && old) {
        FREE(old->value);
        FREE(old);
    }
}

static struct request *receive(struct thread *thread, size_t keys)
{
    struct request *request = NEW(request_type);
    request->key = random_below(thread, keys);
    request->writes = random_below(thread, 5) == 0;
    STORE(&request->headers, NULL);
    for (unsigned i = 0; i < HEADERS; i++) {
        struct header *header = NEW(header_type);
        header->size = 8 + random_below(thread, 56);
        STORE(&header->text, new_bytes(header->size, request->key + i));
        STORE(&header->next, request->headers);
        STORE(&request->headers, header);
    }
    return request;
}

static struct response *respond(const struct cache *cache, struct request *request)
{
    const struct entry *entry = *find(cache, request->key);
    struct response *response = NEW(response_type);
    response->size = entry->size;
    STORE(&response->request, request);
    STORE(&response->body, memcpy(NEW_DATA(entry->size), entry->value, entry->size));
    return response;
}

static void send_and_drop(struct thread *thread, struct response *response)
{
    for (struct header *header = response->request->headers, *next; header; header = next) {
        next = header->next;
        check_bytes(thread, header->text, header->size);
        FREE(header->text);
        FREE(header);
    }
    check_bytes(thread, response->body, response->size);
    FREE(response->request);
    FREE(response->body);
    FREE(response);
}

static void serve(struct thread *thread, const struct cache *cache)
{
    struct request *request = receive(thread, cache->keys);
    if (request->writes)
        put(thread, cache, request->key);
    send_and_drop(thread, respond(cache, request));
}

static struct cache fill_cache(struct thread *thread)
{
    size_t keys = live_share(thread, ENTRIES);
    struct cache cache = {NEW_POINTERS(keys), keys};
    for (size_t key = 0; key < keys; key++)
        put(thread, &cache, key);
    return cache;
}

static void check_cache(struct thread *thread, const struct cache *cache)
{
    for (size_t i = 0; i < cache->keys; i++)
        for (const struct entry *entry = cache->buckets[i]; entry; entry = entry->next)
            check_bytes(thread, entry->value, entry->size);
}

void run_cache(struct thread *thread)
{
    struct cache cache = fill_cache(thread);
    size_t requests = work_share(thread, REQUESTS);
    start_timing(thread);
    for (size_t i = 0; i < requests; i++) {
        serve(thread, &cache);
        end_operation(thread, i, STEP_REQUESTS);
    }
    stop_timing(thread);
    check_cache(thread, &cache);
}

/* A request's delay runs from when it was due, so a stall counts against all that queue behind it.
 * Requests are evenly spaced, so equal weights are weights by time. */
void run_server(struct thread *thread)
{
    struct cache cache = fill_cache(thread);
    size_t requests = work_share(thread, PACED_REQUESTS);
    uint64_t gap_ns = (uint64_t)1000000000 * thread->count / REQUESTS_PER_SECOND;
    start_timing(thread);
    uint64_t now = now_ns(), due = now;
    for (size_t i = 0; i < requests; i++, due += gap_ns) {
        while (now < due)
            now = now_ns();
        serve(thread, &cache);
        now = now_ns();
        delays_add(&thread->delays, now - due, 1);
    }
    stop_timing(thread);
    check_cache(thread, &cache);
}
