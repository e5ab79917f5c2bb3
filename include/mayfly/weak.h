/* Weak references, weak maps and finalizers. Part of <mayfly.h>; docs/runtimes.md tells more. */
#ifndef MAYFLY_WEAK_H
#define MAYFLY_WEAK_H

#include <mayfly.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Weak references ---- */

/* A target may be any word. It comes back bit for bit, and one that is not collected never dies. */

/* Collected itself. Only the two calls below make one: never copy it or embed it in a struct. */
struct mf_weak {
    uintptr_t target_;
};

MF_API struct mf_weak *mf_weak_new(const void *target);
/* `count` adjacent references with no target, at one word each. */
MF_API struct mf_weak *mf_weak_array_new(size_t count);

/* The target, or NULL once it is found dead. */
MF_API void *mf_weak_get(const struct mf_weak *weak);
MF_API void mf_weak_set(struct mf_weak *weak, const void *target);
/* True if it was last set to NULL, or never; false if it has a target or its target died. */
MF_API bool mf_weak_is_unset(const struct mf_weak *weak);

/* ---- Weak maps ---- */

/* A value lives while its key and the map do. Keys are compared as words. Any threads may share a
 * map, which is collected itself. */
struct mf_weak_map;

MF_API struct mf_weak_map *mf_weak_map_new(void);
/* Returns 0, or -1 with errno set to ENOMEM. */
MF_API int mf_weak_map_put(struct mf_weak_map *map, const void *key, const void *value);
/* NULL if the key is absent. */
MF_API void *mf_weak_map_get(struct mf_weak_map *map, const void *key);
/* Returns whether the key was present. */
MF_API bool mf_weak_map_remove(struct mf_weak_map *map, const void *key);
/* An entry counts until a cycle has found its key dead. */
MF_API size_t mf_weak_map_count(const struct mf_weak_map *map);

/* A local variable that starts as zeros. */
struct mf_weak_map_cursor {
    void *key, *value;
    uint64_t position_;
    bool finished_;
};
/* Moves to the next entry, or returns false. The map may change meanwhile: an entry that is there
 * throughout is met exactly once. */
MF_API bool mf_weak_map_next(struct mf_weak_map *map, struct mf_weak_map_cursor *cursor);

/* ---- Finalizers ---- */

typedef void mf_finalizer_fn(void *object, void *arg);

/* Has `run` called once after the object dies, in place of any earlier finalizer. NULL cancels.
 * Returns 0, or -1 with errno set to ENOMEM, or to EINVAL if the object is not collected. */
MF_API int mf_on_finalize(void *object, mf_finalizer_fn *run, void *arg);

enum mf_finalizer_order {
    MF_UNORDERED,          /* as mf_on_finalize */
    MF_ORDERED,            /* what the object reaches is not finalized before it; a ring never is */
    MF_ORDERED_IGNORE_SELF /* the same, but for its pointers to itself */
};
struct mf_finalizer {
    mf_finalizer_fn *run;
    void *arg;
    enum mf_finalizer_order order;
};
/* The general form. Unless `old` is NULL, it receives what was replaced. */
MF_API int mf_swap_finalizer(void *object, const struct mf_finalizer *finalizer,
                             struct mf_finalizer *old);

/* Tells of memory outside the heap that collected objects own: a positive `delta` when one gets
 * some, and a negative one when its finalizer frees that. It brings cycles as allocation does. */
MF_API void mf_external_bytes(ptrdiff_t delta);

/* Returns when those that are already due have run; inside a finalizer, at once. */
MF_API void mf_await_finalizers(void);

/* From now on, finalizers run only inside mf_run_finalizers and mf_await_finalizers. */
MF_API void mf_finalize_on_request(void);
/* Runs those that are due, and returns their number. Finalizers run one at a time, so it returns 0
 * if one is running already. */
MF_API size_t mf_run_finalizers(void);
/* Whether any are due, or running. It is cheap enough to poll. */
MF_API bool mf_finalizers_due(void);

/* ---- Links ---- */

/* What <gc.h> builds its disappearing links on: a word anywhere, read with plain loads, that is
 * zeroed when `object` dies. So that no reader races with that, a link keeps its object alive in
 * every cycle but those of mf_collect_links. A link inside a collected object lapses with it. */

enum mf_link_kind {
    MF_SHORT_LINK, /* zeroed before the object's finalizer is due */
    MF_LONG_LINK   /* zeroed once no finalizer can reach the object */
};

/* These return 0, or an error number. A link that exists gives EEXIST, and takes the new object. */
MF_API int mf_link_add(void **link, const void *object, enum mf_link_kind kind);
/* ENOENT if there is no such link. */
MF_API int mf_link_remove(void **link, enum mf_link_kind kind);
/* Moves the registration, and not the word. ENOENT, or EEXIST if `to` is another link. */
MF_API int mf_link_move(void **link, void **to, enum mf_link_kind kind);
MF_API size_t mf_link_count(void);
/* mf_collect, with links weak. No other thread may read a link until it returns. */
MF_API void mf_collect_links(void);

#ifdef __cplusplus
}
#endif

#endif
