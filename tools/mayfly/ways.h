/* Sorts the reachable objects of one type by the set of fields that point to them. The objects that
 * a program leaks are mostly held in fewer ways than those that it uses. */
#ifndef MAYFLY_TOOL_WAYS_H
#define MAYFLY_TOOL_WAYS_H

#include "report.h"
#include "tally.h"

enum { MOST_FIELDS = 64 };

struct way {
    uint64_t fields; /* a bit for each */
    struct amount amount;
    uint32_t example; /* the object at the median distance from the roots */
};

struct ways {
    struct way *at; /* most bytes first */
    size_t count;
    uint64_t *fields_of; /* for each node; 0 if it is not of the type, or is garbage */
    size_t field_count;
    uint64_t keys[MOST_FIELDS];
    char *names[MOST_FIELDS]; /* the last stands for all further fields */
};

struct ways find_ways(const struct heap *heap, const struct search *search, uint32_t type);
void show_ways(struct report *report, const struct heap *heap, const struct ways *ways);
void ways_free(struct ways *ways);

#endif
