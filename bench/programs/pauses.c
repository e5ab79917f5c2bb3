/* Preloaded into a program, this times each of its calls to allocate, free or collect, whichever
 * library serves them. At exit it writes their share of the threads' time, and their lengths. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"
#include "delays.h"

/* Only its own thread writes it. */
struct record {
    struct record *next;
    bool is_in_call;
    uint64_t calls, inside_ns, first_ns, last_ns;
    struct delays delays;
};

static struct record *_Atomic records;
static _Thread_local struct record *own __attribute__((tls_model("initial-exec")));

/* Every call that is timed takes at most five words, and returns one or nothing. */
typedef uintptr_t word;
typedef word call(word, word, word, word, word);

static inline word timed(call *real, word a, word b, word c, word d, word e)
{
    if (!own) {
        own = calloc(1, sizeof *own);
        own->first_ns = now_ns();
        own->next = atomic_exchange(&records, own);
    }
    if (own->is_in_call)
        return real(a, b, c, d, e);
    own->is_in_call = true;
    uint64_t start = now_ns();
    word result = real(a, b, c, d, e);
    own->last_ns = now_ns();
    uint64_t length = own->last_ns - start;
    own->is_in_call = false;
    own->calls++;
    own->inside_ns += length;
    delays_add(&own->delays, length, length);
    return result;
}

#define TIME(name)                                                                                 \
    call GC_##name;                                                                                \
    word GC_##name(word a, word b, word c, word d, word e)                                         \
    {                                                                                              \
        static call *_Atomic real;                                                                 \
        if (!real)                                                                                 \
            real = (call *)dlsym(RTLD_NEXT, __func__);                                             \
        return timed(real, a, b, c, d, e);                                                         \
    }

TIME(malloc)
TIME(malloc_atomic)
TIME(malloc_uncollectable)
TIME(malloc_ignore_off_page)
TIME(malloc_atomic_ignore_off_page)
TIME(malloc_explicitly_typed)
TIME(malloc_kind)
TIME(malloc_many)
TIME(generic_malloc)
TIME(generic_malloc_many)
TIME(memalign)
TIME(strdup)
TIME(strndup)
TIME(realloc)
TIME(free)
TIME(gcollect)

/* What one reading of the clock adds to a stretch of time. */
static double clock_cost_ns(void)
{
    enum { READINGS = 1000, TRIES = 20 };
    uint64_t least = UINT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        uint64_t start = now_ns(), end = start;
        for (int i = 0; i < READINGS; i++)
            end = now_ns();
        least = end - start < least ? end - start : least;
    }
    return (double)least / READINGS;
}

__attribute__((destructor)) static void write_figures(void)
{
    static struct delays all;
    double inside = 0, outside = 0, cost = clock_cost_ns();
    const char *path = getenv("BENCH_PAUSES");
    FILE *file = records && path ? fopen(path, "w") : NULL;
    if (!file)
        return;
    for (const struct record *record = records; record; record = record->next) {
        double clocks = cost * (double)record->calls;
        inside += (double)record->inside_ns - clocks;
        outside += (double)(record->last_ns - record->first_ns - record->inside_ns) - clocks;
        delays_merge(&all, &record->delays);
    }
    /* The percentile is of the time that the threads would have run without this library. */
    double weighed = 0;
    for (unsigned i = 0; i < DELAY_BUCKETS; i++)
        weighed += (double)all.weights[i];
    double percent = 100 - (inside + outside) / weighed;
    fprintf(file, "{\"share\":%.0f,\"p99_us\":%.0fe-3,\"max_us\":%.0fe-3}\n",
            100 * inside / (inside + outside), (double)delays_percentile(&all, percent),
            (double)all.longest_ns);
    fclose(file);
}
