/* What libgc.so.1 and programs from mayfly-cc need of the collector under plain stores. Private. */
#ifndef MAYFLY_DETAIL_PLAIN_H
#define MAYFLY_DETAIL_PLAIN_H

#include <mayfly.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Switches the process to plain stores for good, without starting the collector. If that has
 * already started the other way, it ends the program with a message that names `who`. */
MF_API void mf_require_plain_stores_(const char *who);

/* From the next cycle on, the heap may grow to this size before it needs a full one. */
MF_API void mf_set_least_heap_(size_t bytes);

/* Asks for a full cycle, and does not wait for it. */
MF_API void mf_request_full_cycle_(void);
/* Gives all free memory back to the system. */
MF_API void mf_release_(void);
/* Lets objects hold machine code. Returns false if it is too late, since the heap exists. */
MF_API bool mf_allow_execution_(void);

/* Reads a number such as 4, 512m or 2 GiB, as the MAYFLY_ variables are read. */
MF_API bool mf_parse_size_(const char *text, size_t *bytes);

/* Bytes, as in struct mf_stats, but from a few loads; all are 0 until the collector starts. */
struct mf_usage_ {
    size_t allocated, used, live;
    size_t resident; /* without the side tables */
    size_t extent;   /* of the addresses that have ever been used */
    size_t freed;    /* by mf_free_ */
    size_t reused;   /* of that, and not counted as allocated again */
};
MF_API struct mf_usage_ mf_usage_(void);

/* ---- Freeing ---- */

/* All zeros if there is no object. */
struct mf_object_ {
    size_t bytes;
    bool is_plain; /* it is from mf_alloc or mf_alloc_raw */
    bool traced, pinned, has_finalizer;
    uint32_t unused; /* with padding here, gcc builds the result in memory, which stalls */
};
MF_API struct mf_object_ mf_look_up_(const void *pointer);

typedef void mf_release_fn_(void *object, struct mf_object_ found);
/* Unpins an object that nothing will use again, and makes its memory reusable if that is safe
 * before a cycle. If it has a pin or a finalizer, `release` is called first, and must cancel the
 * finalizer. A pointer to no object is ignored. */
MF_API void mf_free_(void *object, mf_release_fn_ *release);
/* mf_pin, for an object that no other thread knows yet. Returns its size, or 0 if it is none. */
MF_API size_t mf_pin_new_(void *object);
/* A freed cell that serves as one from mf_alloc if `traced`, or else from mf_alloc_raw; or NULL. */
MF_API void *mf_reuse_(size_t bytes, bool traced);

/* Allocates more objects like `last`, up to `bytes` in all and as far as that takes no slow path,
 * and links them on to it by their first words. */
MF_API void mf_extend_list_(void *last, size_t bytes);

/* ---- Stops ---- */

/* For a thread that switches stacks without telling: `*end` is the end of the one that it is on.
 * The program then keeps alive what its other stacks point to. NULL undoes this. */
MF_API void mf_set_stack_end_(char *const *end);

enum mf_event_ {
    MF_CYCLE_BEGINS_, /* may come on a background thread, as may the last */
    MF_WILL_STOP_,    /* these five come on a thread of the program, inside an allocation */
    MF_STOPPED_,
    MF_MARKING_ENDED_, /* only in a cycle's last stop */
    MF_WILL_RESUME_,
    MF_RESUMED_,
    MF_CYCLE_ENDED_,
};

typedef void mf_range_fn_(const char *start, const char *end, void *context);

struct mf_hooks_ {
    /* Asked before each stop. After true, MF_RESUMED_ is sure to follow. False puts the stop
     * off. */
    bool (*may_stop)(void);
    void (*event)(enum mf_event_ event, bool full);
    /* Called in every stop, to mark further roots, before the threads' stacks are scanned. */
    void (*mark_roots)(void);
    /* Calls `keep` for the parts of a module's globals that are roots. The program's own module has
     * an empty name. */
    void (*sift_globals)(const char *module, const char *start, const char *end, mf_range_fn_ *keep,
                         void *context);
};

/* Any member may be NULL. None may allocate. The struct must last. */
MF_API void mf_set_hooks_(const struct mf_hooks_ *hooks);

/* For mark_roots and for mark procedures: keeps alive what any aligned word of the range points
 * to. */
MF_API void mf_mark_range_(const void *start, const void *end);
/* With the world stopped, or between cycles: whether the object has been found alive. */
MF_API bool mf_is_marked_(const void *object);

/* A kind of object with blocks of its own. It lasts for ever. */
struct mf_kind_;
typedef void mf_mark_procedure_(void *object, void *context);
/* With a procedure, no word of the object is traced: every stop calls the procedure for each marked
 * object, on any marking thread, perhaps more than once. Without, `traced` says whether every word
 * may be a pointer or none. Returns NULL if memory runs out. */
MF_API struct mf_kind_ *mf_kind_new_(const char *name, bool traced, mf_mark_procedure_ *procedure,
                                     void *context);
/* A kind whose objects are a head and any number of periods. `bits`, which must last, has a bit set
 * for each pointer among the words of the head and of one period. */
MF_API struct mf_kind_ *mf_kind_with_pointers_(const char *name, const uint64_t *bits,
                                               size_t head_words, size_t period_words);
MF_API void *mf_alloc_kind_(struct mf_kind_ *kind, size_t bytes);
/* The same, but NULL if that would take a slow path. */
MF_API void *mf_bump_kind_(struct mf_kind_ *kind, size_t bytes);
/* NULL unless the object is from mf_alloc_kind_. */
MF_API struct mf_kind_ *mf_kind_of_(const void *object);

#ifdef __cplusplus
}
#endif

#endif
