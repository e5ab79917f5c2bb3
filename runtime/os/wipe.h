/* Clears the places where dead pointers linger, and where a conservative scan would meet them. */
#ifndef MAYFLY_OS_WIPE_H
#define MAYFLY_OS_WIPE_H

/* The registers that a call may change. Some are so seldom used that what they hold would outlast
 * any number of calls. */
void os_wipe_registers(void);

/* The 4 KiB of stack below the caller. Later frames have gaps that are never written, and so has
 * that of a signal, in which whatever was there before would show. */
void os_wipe_stack(void);

/* The same for 512 bytes, which fit any stack. It leaves the registers of arguments alone, so that
 * a caller which goes on with a tail call needs no frame, and leaves no gap of its own. */
static inline __attribute__((always_inline)) void os_wipe_next_frames(void)
{
#if defined(__x86_64__)
    __asm__ volatile("call os_wipe_512_bytes" : : : "xmm15", "cc", "memory");
#else
    __asm__ volatile("bl os_wipe_512_bytes" : : : "x30", "memory");
#endif
}

#endif
