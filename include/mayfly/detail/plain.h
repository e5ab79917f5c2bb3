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

enum mf_event_ {
    MF_CYCLE_BEGINS_, /* may come on a background thread, as may the last */
    MF_WILL_STOP_,    /* these four come on a thread of the program, inside an allocation */
    MF_STOPPED_,
    MF_WILL_RESUME_,
    MF_RESUMED_,
    MF_CYCLE_ENDED_,
};

struct mf_hooks_ {
    /* Asked before each stop. After true, MF_RESUMED_ is sure to follow. False puts the stop off.
     */
    bool (*may_stop)(void);
    void (*event)(enum mf_event_ event, bool full);
    /* Called in every stop, to mark further roots, before the threads' stacks are scanned. */
    void (*mark_roots)(void);
};

/* Any member may be NULL. None may allocate. The struct must last. */
MF_API void mf_set_hooks_(const struct mf_hooks_ *hooks);

/* For mark_roots and for mark procedures: keeps alive what any aligned word of the range points to.
 */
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
MF_API void *mf_alloc_kind_(struct mf_kind_ *kind, size_t bytes);
/* NULL unless the object is from mf_alloc_kind_. */
MF_API struct mf_kind_ *mf_kind_of_(const void *object);

#ifdef __cplusplus
}
#endif

#endif
