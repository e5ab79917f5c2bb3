/* Under the verifier: finds pointers that live only where the collector does not look. Those are
 * memory from malloc or mmap, the parts of objects that are not traced, and any address that is not
 * aligned. Such a pointer may never be used again, so it draws a warning. */
#ifndef MAYFLY_INSPECT_HIDDEN_H
#define MAYFLY_INSPECT_HIDDEN_H

void hidden_pointers_start(void);
/* With the world stopped, just before a sweep. */
void hidden_pointers_check(void);

#endif
