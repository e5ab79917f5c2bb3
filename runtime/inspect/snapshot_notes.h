/* The parts of a snapshot that lead to lines of code: where the sampled objects were allocated, and
 * what it takes to tell the frames of each thread's stack apart. */
#ifndef MAYFLY_INSPECT_SNAPSHOT_NOTES_H
#define MAYFLY_INSPECT_SNAPSHOT_NOTES_H

#include "inspect/snapshot_encoder.h"

/* With the world stopped. `process` is the program's id. */
void snapshot_put_notes(struct snapshot_encoder *out, int process);

#endif
