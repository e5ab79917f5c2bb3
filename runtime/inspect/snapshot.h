/* The snapshot that MAYFLY_SNAPSHOT asks for. */
#ifndef MAYFLY_INSPECT_SNAPSHOT_H
#define MAYFLY_INSPECT_SNAPSHOT_H

/* At start-up, before any type is used. */
void snapshot_at_exit(const char *path_pattern);

#endif
