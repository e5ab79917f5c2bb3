/* Gathers timeline events in a ring, and writes them as JSON. */
#include "collector/timeline_file.h"

#include "os/cpu.h"
#include "os/memory.h"
#include "os/output.h"
#include "os/sanitizers.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { RING_EVENTS = 8192, TEXT_BYTES = 32 * 1024, MOST_EVENT_BYTES = 512 };
enum { CYCLE_TRACK = 1 << 22 }; /* no thread has so high an id */

enum event_kind { SPAN, COUNTER, TRACK_NAME };

struct event {
    enum event_kind kind;
    int track;
    uint64_t time, value; /* a span's value is its duration */
    union {
        struct {
            const char *name, *trigger;
        };
        char track_name[OS_THREAD_NAME_BYTES];
    };
};

struct slot {
    _Atomic uint64_t filled_as; /* its place in the ring plus one; the release publishes `event` */
    struct event event;
};

/* Mapped, since the collector would scan it in every cycle if it were a global. */
struct timeline {
    _Atomic uint64_t claimed;
    _Atomic uint64_t drained; /* its release lets the slots before it be filled again */
    _Atomic uint64_t lost;
    _Atomic bool flushing; /* guards the fields below, and stays set once writing has ended */
    struct os_output file;
    int process;
    uint64_t began;  /* times count from here, since viewers read them as doubles */
    uint64_t offset; /* of the closing bracket, which the next write replaces */
    uint64_t lost_told;
    char *end;
    char text[TEXT_BYTES];
    struct slot ring[RING_EVENTS];
};

static const char closing[] = "\n]\n";

static struct timeline *_Atomic running;
static __thread int own_track __attribute__((tls_model("initial-exec")));

static struct timeline *current(void)
{
    /* Pairs with the store in timeline_file_start. */
    return atomic_load_explicit(&running, memory_order_acquire);
}

bool timeline_file_is_on(void)
{
    return current();
}

static void put(struct timeline *timeline, const char *text)
{
    timeline->end = stpcpy(timeline->end, text);
}

static void put_number(struct timeline *timeline, const char *before, uint64_t number,
                       int least_digits)
{
    char digits[24] = {0}, *first = digits + sizeof digits - 1;
    for (; number || least_digits > 0; number /= 10, least_digits--)
        *--first = (char)('0' + number % 10);
    put(timeline, before);
    put(timeline, first);
}

static void put_time(struct timeline *timeline, const char *before, uint64_t time)
{
    put_number(timeline, before, time / MICROSECOND, 1);
    put_number(timeline, ".", time % MICROSECOND, 3);
}

/* The kernel cuts a thread's name at any byte, so only ASCII is sure to be text. */
static void put_track_name(struct timeline *timeline, const char *name)
{
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            *timeline->end++ = '\\';
        *timeline->end++ = (char)(*name >= ' ' && *name <= '~' ? *name : '?');
    }
}

static void put_event(struct timeline *timeline, const struct event *event)
{
    uint64_t time = subtract(event->time, timeline->began);
    put(timeline,
        timeline->offset || timeline->end > timeline->text ? ",\n{\"name\":\"" : "[\n{\"name\":\"");
    put(timeline, event->kind == TRACK_NAME ? "thread_name" : event->name);
    put_number(timeline, "\",\"pid\":", (uint64_t)timeline->process, 1);
    put_number(timeline, ",\"tid\":", (uint64_t)event->track, 1);
    if (event->kind == TRACK_NAME) {
        put(timeline, ",\"ph\":\"M\",\"args\":{\"name\":\"");
        put_track_name(timeline, event->track_name);
        put(timeline, "\"}");
    } else if (event->kind == COUNTER) {
        put_time(timeline, ",\"ph\":\"C\",\"ts\":", time);
        put_number(timeline, ",\"args\":{\"value\":", event->value, 1);
        put(timeline, "}");
    } else {
        put_time(timeline, ",\"ph\":\"X\",\"ts\":", time);
        put_time(timeline, ",\"dur\":", event->value);
        if (event->trigger) {
            put(timeline, ",\"args\":{\"trigger\":\"");
            put(timeline, event->trigger);
            put(timeline, "\"}");
        }
    }
    put(timeline, "}");
}

static int write_text(struct timeline *timeline)
{
    size_t length = (size_t)(timeline->end - timeline->text);
    put(timeline, closing);
    timeline->end = timeline->text;
    int error = os_output_write_at(&timeline->file, timeline->text, length + strlen(closing),
                                   timeline->offset);
    if (error)
        os_output_end_at(&timeline->file, closing, strlen(closing), timeline->offset);
    timeline->offset += length;
    return error;
}

static void put_losses(struct timeline *timeline)
{
    uint64_t lost = atomic_load_explicit(&timeline->lost, memory_order_relaxed);
    if (lost != timeline->lost_told)
        put_event(timeline,
                  &(struct event){COUNTER, CYCLE_TRACK, os_now(), lost, .name = "lost events"});
    timeline->lost_told = lost;
}

/* Leaves what arrives meanwhile, so that no thread is kept for long. */
static int drain(struct timeline *timeline)
{
    uint64_t at = atomic_load_explicit(&timeline->drained, memory_order_relaxed);
    uint64_t end = atomic_load_explicit(&timeline->claimed, memory_order_relaxed);
    int error = 0;
    put_losses(timeline);
    for (; at < end && !error; at++) {
        const struct slot *slot = &timeline->ring[at % RING_EVENTS];
        if (atomic_load_explicit(&slot->filled_as, memory_order_acquire) != at + 1)
            break;
        sanitizers_take(&slot->filled_as);
        put_event(timeline, &slot->event);
        if (timeline->end > timeline->text + TEXT_BYTES - MOST_EVENT_BYTES)
            error = write_text(timeline);
    }
    sanitizers_give(&timeline->drained);
    atomic_store_explicit(&timeline->drained, at, memory_order_release);
    return timeline->end > timeline->text ? write_text(timeline) : error;
}

static bool try_lock(struct timeline *timeline)
{
    return !atomic_exchange_explicit(&timeline->flushing, true, memory_order_acquire);
}

void timeline_file_flush(void)
{
    struct timeline *timeline = current();
    if (!timeline || !try_lock(timeline))
        return;
    sanitizers_take(&timeline->flushing);
    int error = drain(timeline);
    sanitizers_give(&timeline->flushing);
    if (error) {
        atomic_store(&running, NULL);
        os_say("MAYFLY_TRACE: the trace ends here: %s", os_error_text(error));
        return;
    }
    atomic_store_explicit(&timeline->flushing, false, memory_order_release);
}

static void record(struct timeline *timeline, struct event event)
{
    uint64_t at, waiting;
    do {
        uint64_t drained = atomic_load_explicit(&timeline->drained, memory_order_acquire);
        at = atomic_load_explicit(&timeline->claimed, memory_order_relaxed);
        waiting = at - drained;
    } while (waiting < RING_EVENTS &&
             !atomic_compare_exchange_weak(&timeline->claimed, &at, at + 1));

    if (waiting < RING_EVENTS) {
        sanitizers_take(&timeline->drained);
        timeline->ring[at % RING_EVENTS].event = event;
        sanitizers_give(&timeline->ring[at % RING_EVENTS].filled_as);
        atomic_store_explicit(&timeline->ring[at % RING_EVENTS].filled_as, at + 1,
                              memory_order_release);
    } else {
        atomic_fetch_add_explicit(&timeline->lost, 1, memory_order_relaxed);
    }
    if (waiting >= TEXT_BYTES / MOST_EVENT_BYTES)
        timeline_file_flush();
}

void timeline_file_thread_span(const char *name, uint64_t start, uint64_t end)
{
    struct timeline *timeline = current();
    if (!timeline)
        return;
    if (!own_track) {
        struct event naming = {.kind = TRACK_NAME, .track = own_track = os_own_thread_id()};
        os_thread_name(naming.track_name);
        record(timeline, naming);
    }
    record(timeline, (struct event){SPAN, own_track, start, end - start, .name = name});
}

void timeline_file_cycle_span(const char *name, const char *trigger, uint64_t start, uint64_t end)
{
    struct timeline *timeline = current();
    if (timeline)
        record(timeline, (struct event){SPAN, CYCLE_TRACK, start, end - start, {{name, trigger}}});
}

void timeline_file_counter(const char *name, uint64_t time, uint64_t value)
{
    struct timeline *timeline = current();
    if (timeline)
        record(timeline, (struct event){COUNTER, CYCLE_TRACK, time, value, .name = name});
}

/* Keeps the lock, so that the process does not end in the midst of another thread's write. The wait
 * is bounded because exit may have been called by a signal handler that interrupted a flush. */
static void finish(void)
{
    struct timeline *timeline = atomic_exchange(&running, NULL);
    for (int tries = 0; timeline && tries < 1000; tries++) {
        if (try_lock(timeline)) {
            drain(timeline);
            return;
        }
        os_sleep(MILLISECOND);
    }
}

static void leave_to_parent(void)
{
    struct timeline *timeline = atomic_exchange(&running, NULL);
    if (timeline)
        os_output_close(&timeline->file);
}

static int open_file(struct timeline *timeline, const char *path_pattern)
{
    char path[OS_PATH_BYTES];
    int error = os_expand_path(path, path_pattern);
    if (error || (error = os_output_open(&timeline->file, path)))
        return error;
    timeline->began = os_now();
    timeline->process = os_process_id();
    timeline->end = timeline->text;
    put_event(timeline, &(struct event){TRACK_NAME, CYCLE_TRACK, .track_name = "Mayfly cycles"});
    if ((error = write_text(timeline)))
        os_output_close(&timeline->file);
    return error;
}

void timeline_file_start(const char *path_pattern)
{
    struct timeline *timeline = os_map(sizeof *timeline);
    int error = timeline ? open_file(timeline, path_pattern) : ENOMEM;
    if (error) {
        os_say("MAYFLY_TRACE: no trace in %s: %s", path_pattern,
               error == EBUSY ? "another process is writing it; put %p in the name"
                              : strerror(error));
        os_unmap(timeline, sizeof *timeline);
        return;
    }
    pthread_atfork(NULL, NULL, leave_to_parent);
    atexit(finish);
    atomic_store_explicit(&running, timeline, memory_order_release);
}
