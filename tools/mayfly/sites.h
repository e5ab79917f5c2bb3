/* Puts into words where a snapshot's sampled objects were allocated, and which function's frame
 * holds a word of a stack. */
#ifndef MAYFLY_TOOL_SITES_H
#define MAYFLY_TOOL_SITES_H

#include "report.h"
#include "tally.h"

/* How many frames name a site. */
void sites_set_frames(size_t frames);

/* Returns the name to count an object under, in a new string, or NULL to leave it out. */
typedef char *site_filter(const struct heap *heap, uint32_t object, const void *context);
/* One that takes the objects which a `struct search` reached, by type. */
site_filter reached_by_type;

/* Adds an estimate for each name and site, from the samples. */
void add_sites(struct changes *changes, enum side side, const struct heap *heap,
               site_filter *filter, const void *context);
/* Shows those estimates in a table, if the snapshot has samples. `title` is of the names. */
void show_sites(struct report *report, const struct heap *heap, const char *title,
                site_filter *filter, const void *context);

/* A new string, which is empty unless `edge` of `holder` is in a frame of a thread's stack. */
char *new_frame_name(const struct heap *heap, uint32_t holder, uint32_t edge);

#endif
