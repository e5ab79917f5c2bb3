/* Starting. GC_init leaves the runtime alone if it can, so that mf_init may still follow it. */
#ifndef MAYFLY_BOEHM_START_H
#define MAYFLY_BOEHM_START_H

/* Calls GC_init, and starts the runtime. It may be called again. */
void start_runtime(void);

#endif
