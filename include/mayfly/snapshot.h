/* Heap snapshots, which the `mayfly` command reads. */
#ifndef MAYFLY_SNAPSHOT_H
#define MAYFLY_SNAPSHOT_H

#include <mayfly.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the roots, the objects and the pointers between them to a file, but none of the objects'
 * other contents. Other threads stop only while the process is copied. Where the system refuses a
 * copy they stay stopped, so a pipe's reader should be another process. Returns 0, or -1 with errno
 * set. */
MF_API int mf_snapshot(const char *path);

#ifdef __cplusplus
}
#endif

#endif
