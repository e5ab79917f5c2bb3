/* Mayfly: a concurrent garbage collector for multithreaded C programs.
 *
 * The one rule: write a pointer to a collected object with one of the calls under "Storing",
 * everywhere but in local variables that no other thread reads. Reads are plain C.
 *
 * Every macro in lower case is also an exported function of the same name, for callers that have
 * no C preprocessor. Names that end in an underscore are private. */
#ifndef MAYFLY_H
#define MAYFLY_H

#if defined(__cplusplus) && __cplusplus < 201703L
#error "Mayfly needs C++17 or later: compile with -std=c++17"
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MF_VERSION_MAJOR 0
#define MF_VERSION_MINOR 3
#define MF_VERSION_PATCH 0

#define MF_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Types ---- */

struct mf_type;

/* MF_TYPE(name, T, fields...), at file scope, defines `name` as the type T with the given pointer
 * fields. A field is traced over its whole size, so it may be an array, a union or a struct. */
#define MF_TYPE(name, ...) MF_DEFINE_TYPE_(name, MF_FIRST_(__VA_ARGS__, ~), 0, 0, __VA_ARGS__)

/* MF_FLEX_TYPE(name, T, tail, fields...) is for a struct that ends in the flexible array `tail`.
 * Name the pointers of the array's first element, as `tail[0]` or `tail[0].key`; the other elements
 * follow suit. */
#define MF_FLEX_TYPE(name, T, ...)                                                                 \
    MF_DEFINE_FLEX_(name, T, MF_FIRST_(__VA_ARGS__, ~), MF_NEW_FIRST_(T, __VA_ARGS__))

/* What MF_TYPE defined, as the `const struct mf_type *` that functions take. */
#define MF_TYPE_OF(type) MF_DESCRIPTION_(type)

/* Makes a type at run time, with a pointer at each of the `count` byte offsets. The type lasts as
 * long as the process. Returns NULL with errno set to EINVAL or ENOMEM if it cannot. */
MF_API const struct mf_type *mf_type_new(const char *name, size_t bytes, const size_t *offsets,
                                         size_t count);

/* The same for a head of `head_bytes` followed by any number of elements. Offsets from
 * `head_bytes` on describe the first element. */
MF_API const struct mf_type *mf_flex_type_new(const char *name, size_t head_bytes,
                                              size_t element_bytes, const size_t *offsets,
                                              size_t count);

/* ---- Allocating ---- */

/* Memory comes zeroed and aligned to 16 bytes, or to what its type asks. When there is none even
 * after a full cycle, the result is NULL with errno set to ENOMEM. */

MF_API void *mf_new(const struct mf_type *type);
MF_API void *mf_new_array(const struct mf_type *type, size_t count);
/* An object of a flexible type, with `count` elements in its tail. */
MF_API void *mf_new_flex(const struct mf_type *type, size_t count);

/* Any aligned word of the object may be a pointer. */
MF_API void *mf_alloc(size_t bytes);
/* The object holds no pointers. */
MF_API void *mf_alloc_data(size_t bytes);
/* The same, but not zeroed, as with malloc. */
MF_API void *mf_alloc_raw(size_t bytes);
/* A collected copy of the string. */
MF_API char *mf_strdup(const char *text);

/* As mf_alloc and mf_alloc_data. `alignment` is a power of two; otherwise errno is EINVAL. */
MF_API void *mf_alloc_aligned(size_t bytes, size_t alignment);
MF_API void *mf_alloc_data_aligned(size_t bytes, size_t alignment);

/* The same kind of object, resized. Any new tail is zero, unless the object is from mf_alloc_raw.
 * The old pointer stays valid. A NULL `object` gives mf_alloc(bytes). */
MF_API void *mf_realloc(void *object, size_t bytes);

/* The start of the object that `pointer` points into, and its size after rounding; NULL and 0 if
 * there is none. */
MF_API void *mf_base(const void *pointer);
MF_API size_t mf_size(const void *pointer);

/* ---- Storing ---- */

/* A slot is an aligned word of a pointer type or uintptr_t, _Atomic or not. The macros check types
 * as an assignment does, and evaluate each argument once. */

/* A release store. */
MF_API void mf_store(void *slot, const void *value);
/* An acquire load, for slots that race. */
MF_API void *mf_load(const void *slot);
/* As C11's strong, sequentially consistent forms. */
MF_API bool mf_cas(void *slot, void *expected, const void *desired);
MF_API void *mf_exchange(void *slot, const void *value);
/* The macro is mf_assign(&slot, value): assignment of a struct or union that holds pointers. */
MF_API void mf_assign(void *slot, const void *value, size_t bytes);
/* memmove and qsort, for memory that holds pointers. */
MF_API void *mf_copy(void *to, const void *from, size_t bytes);
MF_API void mf_qsort(void *base, size_t count, size_t size,
                     int (*compare)(const void *, const void *));

/* Call this after foreign code wrote pointers into the range. Once it returns, they count as if
 * mf_store had written them. Until then, something else must keep each of those objects alive, such
 * as a local variable that mf_keep_alive names after this call. */
MF_API void mf_written(const void *start, size_t bytes);

/* ---- Roots ---- */

/* Keeps alive an object that only foreign code holds. Pins are counted. */
MF_API void mf_pin(const void *object);
MF_API void mf_unpin(const void *object);
MF_API bool mf_is_pinned(const void *object);

/* Makes other memory, such as a malloc block, a root. Store into it as into any object. */
MF_API void mf_add_roots(const void *start, size_t bytes);
MF_API void mf_remove_roots(const void *start);

/* Keeps `object` alive up to this point, even if the compiler sees no further use of it. */
MF_API void mf_keep_alive(const void *object);

/* Returns after a whole full cycle, sweep included. Other threads run on. */
MF_API void mf_collect(void);

/* Between these nothing is freed: no cycle runs, mf_collect does nothing, and the heap grows up to
 * its limit. They are counted. mf_disable first lets a running cycle end; under plain stores, that
 * cycle waits for mf_enable instead. */
MF_API void mf_disable(void);
MF_API void mf_enable(void);

/* ---- Settings ---- */

/* Zero means the default. A MAYFLY_ variable in the environment overrides its field. */
struct mf_options {
    size_t heap_limit;      /* the most memory to use, in bytes */
    size_t grey_threshold;  /* the number of grey objects that starts a cycle */
    unsigned workers;       /* the number of marking threads */
    unsigned growth;        /* how far the heap may outgrow live data, in percent */
    uintptr_t pointer_mask; /* the bits of a word that hold an address, for NaN-boxing */
    bool log;               /* one line per cycle on stderr */
    bool verify;            /* check every cycle, and abort on a violation */
    bool torture;           /* collect as often as possible */
    bool manual;            /* no background threads: see mf_step in <mayfly/inspect.h> */
    bool plain_stores;      /* collect with no barrier, and stop the threads briefly */
    bool no_tracking;       /* do not ask the kernel for written pages */
    const char *trace;      /* a file for a timeline in the Chrome trace format */
    const char *snapshot;   /* a file for a heap snapshot at exit */
    /* Called, on the allocating thread, just before an allocation of `bytes` gives NULL. */
    void (*on_out_of_memory)(size_t bytes);
};

/* Optional; must precede every other call. Returns 0, or says on stderr what is wrong and returns
 * -1 with errno set to EINVAL, or to EBUSY if it is too late. */
MF_API int mf_init(const struct mf_options *options);

/* Changes the heap limit while the program runs. Returns 0, or -1 with errno set to EINVAL if
 * `bytes` is under 1 MiB. A limit of more than about twice that at the start is cut to that. */
MF_API int mf_set_heap_limit(size_t bytes);

/* ---- Statistics ---- */

struct mf_stats {
    uint64_t cycles; /* finished cycles, young and full */
    uint64_t full_cycles;
    uint64_t allocated_bytes; /* handed to threads since the start */
    size_t used_bytes;        /* objects not yet swept, and cells that threads hold ready */
    size_t live_bytes;        /* what the last full cycle found alive */
    size_t resident_bytes;    /* the heap's pages in memory, side tables included */
    size_t goal_bytes;        /* where the pacer wants used_bytes to peak */
    size_t limit_bytes;
    unsigned workers;
    /* The times that the collector kept a program's thread: handshakes, assists and waits. */
    uint64_t delays;
    uint64_t delay_p50_ns, delay_p99_ns, delay_p999_ns, delay_max_ns;
    uint64_t collector_ns; /* CPU time spent collecting, on all threads */
    double cpu_share;      /* that time as a fraction of the process's CPU time */
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow" /* in C++ the function hides the struct's name */
MF_API void mf_stats(struct mf_stats *stats);
#pragma GCC diagnostic pop

#ifdef __cplusplus
}
#endif

#include <mayfly/detail/macros.h>
#include <mayfly/fibers.h>
#include <mayfly/weak.h>

#endif
