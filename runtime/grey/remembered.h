/* Remembered slots let the temporaries that pass through a much-written slot die young, as in an
 * interpreter's frames.
 *
 * Shading each of them would make it old. Instead the barrier can remember the slot: it sets the
 * remembered bit of the thread's young colour in the slot's colour byte, and lists the granule.
 * Stores of that colour into it then need nothing, and the cycle that condemns the colour scans
 * what is left in it. That bit is only a hint to the barrier, so a racing paint may erase it. */
#ifndef MAYFLY_GREY_REMEMBERED_H
#define MAYFLY_GREY_REMEMBERED_H

#include "grey/shade.h"
#include "os/modules.h"

bool remembered_start(void);

/* A thread's notes of the slots that it wrote lately. Zero is empty. */
enum { RECENT_SLOTS = 128 };
struct recent_slots {
    uint16_t tags[RECENT_SLOTS];
};

/* Remembers the slot at `offset`, in a black object. Returns false if the slot was not written
 * lately, the list is full, or the object is not of a kind that allows it. The caller is busy. */
bool remembered_add(struct mark_buffer *marks, struct recent_slots *recent, unsigned young,
                    size_t offset);

/* The unbroken stretch of remembered slots around `offset`, up to a KiB on each side. */
struct os_range remembered_stretch(size_t offset, unsigned young);

/* Whether the heap has any. A missing bit does not show that a slot is not remembered. */
bool remembered_any(void);

/* The program's globals are remembered as a whole, with no bit. The cycle that condemns the colour
 * asks, and then scans them in step 4: a value that is taken out again must be seen in a stack. */
void remembered_add_globals(unsigned young);
bool remembered_take_globals(unsigned young);

/* Once no thread has the colour any more: shades from a piece of its slots, and forgets them.
 * Returns true if that was the last. */
bool remembered_shade_some(struct mark_buffer *marks, unsigned young);

/* Visits the offset of each remembered granule, while the world is stopped. */
void remembered_visit(void (*visit)(size_t offset, void *context), void *context);

#endif
