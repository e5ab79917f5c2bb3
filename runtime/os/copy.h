/* Runs a function in a copy of the process, which sees memory as it was when the copy was made. The
 * program does not notice: no fork handler runs, no SIGCHLD comes, and `wait` does not find it. */
#ifndef MAYFLY_OS_COPY_H
#define MAYFLY_OS_COPY_H

/* `run` returns 0 or an errno value. It may use no lock, and no descriptor but `descriptor`.
 * Returns the copy's id, or 0 if the system refuses to make one. */
int os_copy_start(int (*run)(void *), void *context, int descriptor);

/* Returns what `run` did, or EINTR if the copy was killed. */
int os_copy_wait(int id);

#endif
