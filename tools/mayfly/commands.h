/* The commands of the mayfly program. Those that can fail say why and return false. */
#ifndef MAYFLY_TOOL_COMMANDS_H
#define MAYFLY_TOOL_COMMANDS_H

#include "report.h"
#include "tally.h"

void show_types(struct report *report, const struct heap *heap);
void show_garbage(struct report *report, const struct heap *heap);
void show_retainers(struct report *report, const struct heap *heap, uint32_t max_depth);
bool show_why(struct report *report, const struct heap *heap, const char *object);
/* With an `object`, only what leads to it and what it leads to. */
bool show_graph(struct report *report, const struct heap *heap, const char *object);

/* A diff takes one snapshot at a time, so that two need no more memory than one. */
struct diff *diff_new(void);
void diff_add(struct diff *diff, const struct heap *heap, enum side side);
void show_diff(struct report *report, struct diff *diff);
void diff_free(struct diff *diff);

/* Copies a profile, or text with the verifier's reports in it, with lines for the addresses. */
bool add_lines(FILE *in, FILE *out);
bool add_lines_to_profile(FILE *out, const unsigned char *bytes, size_t count);

/* Asks a running program for a snapshot or a profile. */
bool fetch_from_process(const char *id, bool profile, const char *path);

#endif
