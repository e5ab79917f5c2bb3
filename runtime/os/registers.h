/* Keeps dead pointers from lingering in registers. */
#ifndef MAYFLY_OS_REGISTERS_H
#define MAYFLY_OS_REGISTERS_H

/* Clears the registers that a call may change. Some are so seldom used that what they hold would
 * outlast any number of calls, and keep an object alive. */
void os_wipe_registers(void);

#endif
