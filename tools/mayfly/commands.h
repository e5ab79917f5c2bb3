/* The commands of the mayfly program. Those that can fail say why and return false. */
#ifndef MAYFLY_TOOL_COMMANDS_H
#define MAYFLY_TOOL_COMMANDS_H

#include "heap.h"
#include "report.h"

void show_types(struct report *report, const struct heap *heap);
void show_garbage(struct report *report, const struct heap *heap);
void show_retainers(struct report *report, const struct heap *heap, uint32_t max_depth);
bool show_why(struct report *report, const struct heap *heap, const char *object, bool stacks_last);
/* With an `object`, only what leads to it and what it leads to. */
bool show_graph(struct report *report, const struct heap *heap, const char *object);

/* A diff takes one snapshot at a time, so that two need no more memory than one. */
enum side { BEFORE, AFTER };
struct diff *diff_new(void);
void diff_add(struct diff *diff, const struct heap *heap, enum side side);
void show_diff(struct report *report, struct diff *diff);
void diff_free(struct diff *diff);

#endif
