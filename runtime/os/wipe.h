/* Clears the places where dead pointers linger, and where a conservative scan would meet them. */
#ifndef MAYFLY_OS_WIPE_H
#define MAYFLY_OS_WIPE_H

/* The registers that a call may change. Some are so seldom used that what they hold would outlast
 * any number of calls. */
void os_wipe_registers(void);

/* The 4 KiB of stack below the caller. Later frames have gaps that are never written, and so has
 * that of a signal, in which whatever was there before would show. */
void os_wipe_stack(void);

#endif
