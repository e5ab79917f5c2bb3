/* Toggle references: before each stop, the program says which of them are strong. */
#ifndef MAYFLY_BOEHM_TOGGLES_H
#define MAYFLY_BOEHM_TOGGLES_H

/* With the allocation lock held: before a stop, and in it. */
void toggles_ask(void);
void toggles_mark(void);

#endif
