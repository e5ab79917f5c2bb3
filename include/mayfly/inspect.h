/* Looking into the heap, for tests and debugging. These calls may stop the world. */
#ifndef MAYFLY_INSPECT_H
#define MAYFLY_INSPECT_H

#include <mayfly.h>
#include <mayfly/snapshot.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Ascending by address. The list is not a root. */
struct mf_objects {
    void **at;
    size_t count;
};

struct mf_census {
    struct mf_objects live;      /* allocated and not yet swept */
    struct mf_objects reachable; /* found by a search that shares nothing with the marker */
    struct mf_objects garbage;   /* live and not reachable */
};

enum mf_roots { MF_ROOTS_ALL, MF_ROOTS_PINNED };

/* Returns 0, or -1 with errno set to EINVAL or ENOMEM. */
MF_API int mf_census_take(struct mf_census *census, enum mf_roots roots);
MF_API void mf_census_free(struct mf_census *census);

/* ---- Profiles ---- */

/* Starts sampling allocations, one for about every `period` bytes. With 0 the period follows the
 * program, so that sampling takes little of its time. With 1 every allocation is sampled. */
MF_API void mf_profile_start(size_t period);

/* Writes what each call stack has allocated, what of that survived a cycle, and what is alive now,
 * in pprof's format. Returns 0, or -1 with errno set. */
MF_API int mf_profile(const char *path);

/* ---- Delays ---- */

struct mf_delay_bucket {
    uint64_t below_ns; /* it counts the delays that are shorter, and in no earlier bucket */
    uint64_t count;    /* since the start, so it never falls */
};

/* Fills in up to `capacity` buckets of the histogram behind mf_stats.delays, and returns how many
 * there are. Their bounds stay the same while the program runs. It stops no thread. */
MF_API size_t mf_delay_histogram(struct mf_delay_bucket *buckets, size_t capacity);

/* ---- The invariant: no black object points to a white one ---- */

/* Not seen; seen and not yet scanned; scanned. Survivors stay black until a full cycle. */
enum mf_colour { MF_WHITE, MF_GREY, MF_BLACK };

/* Any address in the object will do. What is not a collected object counts as white. */
MF_API enum mf_colour mf_colour_of(const void *object);

/* Returns the number of words that break the invariant, and names the first few on stderr. */
MF_API size_t mf_verify(void);

/* ---- Stepping ---- */

/* With mf_options.manual, the collector moves only in these calls, in mf_collect, and when an
 * allocation meets the heap limit. Without it they work too, but others take steps as well. */

enum mf_phase {
    MF_IDLE,
    MF_WHITENING,     /* a full cycle turns the barrier off, and drops the grey set */
    MF_SHADING_ROOTS, /* handshakes, and a full cycle's globals, pins and ranges */
    MF_MARKING,
    MF_RESCANNING, /* the roots again; marking resumes if they hold anything white */
    MF_SWEEPING
};
enum mf_cycle { MF_YOUNG_CYCLE, MF_FULL_CYCLE };

MF_API enum mf_phase mf_current_phase(void);

/* Finishes the running cycle, if any, and begins another. A young one becomes full if a full one
 * is needed, as after a fork. Returns the phase that it is in. */
MF_API enum mf_phase mf_begin_cycle(enum mf_cycle kind);

/* Does one handshake, scans one grey object (or a slice of a big one), or sweeps one piece. If no
 * cycle is running, it begins a full one. Returns the new phase, so that `while (mf_step())` runs
 * to the end of a cycle. */
MF_API enum mf_phase mf_step(void);

#ifdef __cplusplus
}
#endif

#endif
