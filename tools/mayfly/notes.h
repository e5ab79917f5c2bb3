/* Reads the optional records that lead from a snapshot to lines of code. */
#ifndef MAYFLY_TOOL_NOTES_H
#define MAYFLY_TOOL_NOTES_H

#include "heap.h"
#include "input.h"

/* After the record's tag. */
void read_note(struct heap *heap, struct input *in, enum snapshot_note kind);
/* Once every object is known. */
void link_notes(struct heap *heap, struct input *in);

#endif
