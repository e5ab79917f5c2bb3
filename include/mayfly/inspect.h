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

#ifdef __cplusplus
}
#endif

#endif
