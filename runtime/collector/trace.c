/* Gathers trace events in a ring, and writes them as JSON. */
#include "collector/trace.h"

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
struct trace {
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

static struct trace *_Atomic running;
static __thread int own_track __attribute__((tls_model("initial-exec")));

static struct trace *current(void)
{
    /* Pairs with the store in trace_start. */
    return atomic_load_explicit(&running, memory_order_acquire);
}

bool trace_is_on(void)
{
    return current();
}

static void put(struct trace *trace, const char *text)
{
    trace->end = stpcpy(trace->end, text);
}

static void put_number(struct trace *trace, const char *before, uint64_t number, int least_digits)
{
    char digits[24] = {0}, *first = digits + sizeof digits - 1;
    for (; number || least_digits > 0; number /= 10, least_digits--)
        *--first = (char)('0' + number % 10);
    put(trace, before);
    put(trace, first);
}

static void put_time(struct trace *trace, const char *before, uint64_t time)
{
    put_number(trace, before, time / MICROSECOND, 1);
    put_number(trace, ".", time % MICROSECOND, 3);
}

/* The kernel cuts a thread's name at any byte, so only ASCII is sure to be text. */
static void put_track_name(struct trace *trace, const char *name)
{
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            *trace->end++ = '\\';
        *trace->end++ = (char)(*name >= ' ' && *name <= '~' ? *name : '?');
    }
}

static void put_event(struct trace *trace, const struct event *event)
{
    uint64_t time = event->time - MIN(trace->began, event->time);
    put(trace, trace->offset || trace->end > trace->text ? ",\n{\"name\":\"" : "[\n{\"name\":\"");
    put(trace, event->kind == TRACK_NAME ? "thread_name" : event->name);
    put_number(trace, "\",\"pid\":", (uint64_t)trace->process, 1);
    put_number(trace, ",\"tid\":", (uint64_t)event->track, 1);
    if (event->kind == TRACK_NAME) {
        put(trace, ",\"ph\":\"M\",\"args\":{\"name\":\"");
        put_track_name(trace, event->track_name);
        put(trace, "\"}");
    } else if (event->kind == COUNTER) {
        put_time(trace, ",\"ph\":\"C\",\"ts\":", time);
        put_number(trace, ",\"args\":{\"value\":", event->value, 1);
        put(trace, "}");
    } else {
        put_time(trace, ",\"ph\":\"X\",\"ts\":", time);
        put_time(trace, ",\"dur\":", event->value);
        if (event->trigger) {
            put(trace, ",\"args\":{\"trigger\":\"");
            put(trace, event->trigger);
            put(trace, "\"}");
        }
    }
    put(trace, "}");
}

static int write_text(struct trace *trace)
{
    size_t length = (size_t)(trace->end - trace->text);
    put(trace, closing);
    trace->end = trace->text;
    int error =
        os_output_write_at(&trace->file, trace->text, length + strlen(closing), trace->offset);
    if (error)
        os_output_end_at(&trace->file, closing, strlen(closing), trace->offset);
    trace->offset += length;
    return error;
}

static void put_losses(struct trace *trace)
{
    uint64_t lost = atomic_load_explicit(&trace->lost, memory_order_relaxed);
    if (lost != trace->lost_told)
        put_event(trace,
                  &(struct event){COUNTER, CYCLE_TRACK, os_now(), lost, .name = "lost events"});
    trace->lost_told = lost;
}

/* Leaves what arrives meanwhile, so that no thread is kept for long. */
static int drain(struct trace *trace)
{
    uint64_t at = atomic_load_explicit(&trace->drained, memory_order_relaxed);
    uint64_t end = atomic_load_explicit(&trace->claimed, memory_order_relaxed);
    int error = 0;
    put_losses(trace);
    for (; at < end && !error; at++) {
        const struct slot *slot = &trace->ring[at % RING_EVENTS];
        if (atomic_load_explicit(&slot->filled_as, memory_order_acquire) != at + 1)
            break;
        sanitizers_take(&slot->filled_as);
        put_event(trace, &slot->event);
        if (trace->end > trace->text + TEXT_BYTES - MOST_EVENT_BYTES)
            error = write_text(trace);
    }
    sanitizers_give(&trace->drained);
    atomic_store_explicit(&trace->drained, at, memory_order_release);
    return trace->end > trace->text ? write_text(trace) : error;
}

static bool try_lock(struct trace *trace)
{
    return !atomic_exchange_explicit(&trace->flushing, true, memory_order_acquire);
}

void trace_flush(void)
{
    struct trace *trace = current();
    if (!trace || !try_lock(trace))
        return;
    sanitizers_take(&trace->flushing);
    int error = drain(trace);
    sanitizers_give(&trace->flushing);
    if (error) {
        atomic_store(&running, NULL);
        os_say("MAYFLY_TRACE: the trace ends here: %s", os_error_text(error));
        return;
    }
    atomic_store_explicit(&trace->flushing, false, memory_order_release);
}

static void record(struct trace *trace, struct event event)
{
    uint64_t at, waiting;
    do {
        uint64_t drained = atomic_load_explicit(&trace->drained, memory_order_acquire);
        at = atomic_load_explicit(&trace->claimed, memory_order_relaxed);
        waiting = at - drained;
    } while (waiting < RING_EVENTS && !atomic_compare_exchange_weak(&trace->claimed, &at, at + 1));

    if (waiting < RING_EVENTS) {
        sanitizers_take(&trace->drained);
        trace->ring[at % RING_EVENTS].event = event;
        sanitizers_give(&trace->ring[at % RING_EVENTS].filled_as);
        atomic_store_explicit(&trace->ring[at % RING_EVENTS].filled_as, at + 1,
                              memory_order_release);
    } else {
        atomic_fetch_add_explicit(&trace->lost, 1, memory_order_relaxed);
    }
    if (waiting >= TEXT_BYTES / MOST_EVENT_BYTES)
        trace_flush();
}

void trace_thread_span(const char *name, uint64_t start, uint64_t end)
{
    struct trace *trace = current();
    if (!trace)
        return;
    if (!own_track) {
        struct event naming = {.kind = TRACK_NAME, .track = own_track = os_own_thread_id()};
        os_thread_name(naming.track_name);
        record(trace, naming);
    }
    record(trace, (struct event){SPAN, own_track, start, end - start, .name = name});
}

void trace_cycle_span(const char *name, const char *trigger, uint64_t start, uint64_t end)
{
    struct trace *trace = current();
    if (trace)
        record(trace, (struct event){SPAN, CYCLE_TRACK, start, end - start, {{name, trigger}}});
}

void trace_counter(const char *name, uint64_t time, uint64_t value)
{
    struct trace *trace = current();
    if (trace)
        record(trace, (struct event){COUNTER, CYCLE_TRACK, time, value, .name = name});
}

/* Keeps the lock, so that the process does not end in the midst of another thread's write. The wait
 * is bounded because exit may have been called by a signal handler that interrupted a flush. */
static void finish(void)
{
    struct trace *trace = atomic_exchange(&running, NULL);
    for (int tries = 0; trace && tries < 1000; tries++) {
        if (try_lock(trace)) {
            drain(trace);
            return;
        }
        os_sleep(MILLISECOND);
    }
}

static void leave_to_parent(void)
{
    struct trace *trace = atomic_exchange(&running, NULL);
    if (trace)
        os_output_close(&trace->file);
}

static int open_file(struct trace *trace, const char *path_pattern)
{
    char path[OS_PATH_BYTES];
    int error = os_expand_path(path, path_pattern);
    if (error || (error = os_output_open(&trace->file, path)))
        return error;
    trace->began = os_now();
    trace->process = os_process_id();
    trace->end = trace->text;
    put_event(trace, &(struct event){TRACK_NAME, CYCLE_TRACK, .track_name = "Mayfly cycles"});
    if ((error = write_text(trace)))
        os_output_close(&trace->file);
    return error;
}

void trace_start(const char *path_pattern)
{
    struct trace *trace = os_map(sizeof *trace);
    int error = trace ? open_file(trace, path_pattern) : ENOMEM;
    if (error) {
        os_say("MAYFLY_TRACE: no trace in %s: %s", path_pattern,
               error == EBUSY ? "another process is writing it; put %p in the name"
                              : strerror(error));
        if (trace)
            os_unmap(trace, sizeof *trace);
        return;
    }
    pthread_atfork(NULL, NULL, leave_to_parent);
    atexit(finish);
    atomic_store_explicit(&running, trace, memory_order_release);
}
