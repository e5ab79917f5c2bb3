/* Chunks of grey entries, from a pool that is lock-free and safe in a signal handler. */
#ifndef MAYFLY_GREY_CHUNK_H
#define MAYFLY_GREY_CHUNK_H

#include <stdbool.h>
#include <stddef.h>
#include <urcu/lfstack.h>

enum { CHUNK_BYTES = 4096, CHUNK_ENTRIES = CHUNK_BYTES / sizeof(size_t) - 3 };

/* It belongs to whoever took it from the pool or from the grey set. An entry is an object's offset,
 * or one of the marker's slices. */
struct chunk {
    struct cds_lfs_node node;
    struct cds_lfs_node *attached; /* other chunks that sit in the grey set as part of this one */
    size_t count;
    size_t entries[CHUNK_ENTRIES];
};

bool chunks_start(size_t most_bytes);

/* An empty chunk, or NULL if all are in use. */
struct chunk *chunk_new(void);
void chunk_free(struct chunk *chunk);
/* For checking: whether it came from chunk_new, is not yet freed, and has a possible count. */
bool chunk_is_in_use(const struct chunk *chunk);

/* Returns the memory of the free chunks to the system. */
void chunks_release(void);

#endif
