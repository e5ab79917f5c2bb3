/* The thread that serves `mayfly snapshot` and `mayfly profile`, under MAYFLY_INSPECT. */
#ifndef MAYFLY_INSPECT_LISTENER_H
#define MAYFLY_INSPECT_LISTENER_H

/* Starts it unless this process has one. The child of a fork has none until it calls this. */
void listener_start(void);

#endif
