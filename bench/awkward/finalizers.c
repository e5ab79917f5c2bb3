/* Programs that drop objects with finalizers. With explicit frees they call the finalizer at once.
 */
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "awkward.h"

typedef void finalizer(void *object, void *argument);

static void drop(void *object, finalizer *finalize, void *argument)
{
    __asm__ __volatile__("" : : "r"(object), "r"(argument) : "memory"); /* or malloc is elided */
#if PEER_FREES
    finalize(object, argument);
    FREE(object);
#else
    ON_FINALIZE(object, finalize, argument);
#endif
}

static void finalize_the_rest(void)
{
#if !PEER_FREES
    COLLECT();
    AWAIT_FINALIZERS();
#endif
}

static void flush_slowly(void *object, void *argument)
{
    (void)object;
    (void)argument;
    for (uint64_t end = now_ns() + 5000; now_ns() < end;)
        continue;
}

/* Objects of 4 KiB are made faster than their finalizers run. */
void run_slow_finalizers(struct thread *thread)
{
    enum { BYTES = 4096 };
    size_t count = thread->operations = live_share(thread, 50000);
    start_timing(thread);
    for (size_t i = 0; i < count; i++) {
        drop(memset(NEW_DATA(BYTES), 1, BYTES), flush_slowly, NULL);
        end_step(thread);
    }
    finalize_the_rest();
    stop_timing(thread);
}

static void close_file(void *file, void *argument)
{
    (void)argument;
    close(*(int *)file);
}

/* Small objects own open files, under the usual limit of 1,024. Running out is a failure, after
 * which the program collects. */
void run_descriptors(struct thread *thread)
{
    size_t count = thread->operations = live_share(thread, 100000);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024});
    start_timing(thread);
    for (size_t i = 0; i < count; i++) {
        int *file = NEW_DATA(sizeof *file);
        if ((*file = open("/dev/null", O_RDONLY)) < 0) {
            thread->failures++;
            finalize_the_rest();
        }
        drop(file, close_file, NULL);
        end_step(thread);
    }
    finalize_the_rest();
    stop_timing(thread);
}

struct connection {
    char state[1000];
    char *socket;
};
TYPE(connection_type, struct connection, socket);

static void close_socket(void *socket, void *connection)
{
    *(volatile char *)socket = 0;
    FREE(connection);
}

/* The argument of each finalizer is the object's owner, which points back to the object. */
void run_owners(struct thread *thread)
{
    size_t count = thread->operations = live_share(thread, 200000);
    start_timing(thread);
    for (size_t i = 0; i < count; i++) {
        struct connection *connection = NEW(connection_type);
        memset(connection->state, 1, sizeof connection->state);
        STORE(&connection->socket, NEW_DATA(16));
        drop(connection->socket, close_socket, connection);
        end_operation(thread, i, 8);
    }
    finalize_the_rest();
    stop_timing(thread);
}
