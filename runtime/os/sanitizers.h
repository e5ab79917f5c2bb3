/* What AddressSanitizer, LeakSanitizer and ThreadSanitizer must be told. Their entry points are
 * weak symbols, so one library serves programs with and without them.
 *
 * The handshake's handler runs at any instruction, also inside a sanitizer's runtime, and must not
 * enter that. So it may call no function that they intercept, and here only those marked "safe". */
#ifndef MAYFLY_OS_SANITIZERS_H
#define MAYFLY_OS_SANITIZERS_H

#include "os/cpu.h"
#include "os/interrupt.h"
#include "os/system.h"
#include "os/valgrind.h"

#define WEAK_IMPORT __attribute__((weak, visibility("default")))

/* NOLINTBEGIN(readability-redundant-declaration) */
WEAK_IMPORT void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
WEAK_IMPORT void *__asan_get_current_fake_stack(void);
WEAK_IMPORT void __tsan_acquire(void *address);
WEAK_IMPORT void __tsan_release(void *address);
/* NOLINTEND(readability-redundant-declaration) */

/* Whether the runtime itself is built with ThreadSanitizer, as it is only for its own tests. */
#ifdef __SANITIZE_THREAD__
enum { RUNTIME_IS_RACE_CHECKED = true };
#else
enum { RUNTIME_IS_RACE_CHECKED = false };
#endif

/* Safe. */
ALWAYS_INLINE bool sanitizers_are_present(void)
{
    return unlikely((uintptr_t)__asan_unpoison_memory_region | (uintptr_t)__tsan_acquire);
}

/* ---- Collected memory ---- */

void sanitizers_start(const void *heap, size_t bytes);

/* From now on a use of the range is an error, and its next owner races with none before. */
void sanitizers_free(const void *start, size_t bytes);

ALWAYS_INLINE void sanitizers_reuse(const void *start, size_t bytes)
{
    if (unlikely(__asan_unpoison_memory_region))
        __asan_unpoison_memory_region(start, bytes);
}

/* A mapping that may hold the only pointers to blocks from malloc has changed its size. */
void sanitizers_resize_root(const void *start, size_t old_bytes, size_t bytes);
/* A block from malloc that is meant to last for ever. */
void sanitizers_keep(const void *block);

/* ---- A thread's roots; all safe ---- */

/* Where AddressSanitizer keeps the calling thread's locals, or NULL if they are on its stack. */
ALWAYS_INLINE void *sanitizers_fake_stack(void)
{
    return unlikely(__asan_get_current_fake_stack) ? __asan_get_current_fake_stack() : NULL;
}

struct fake_frames {
    void *fake_stack;
    os_range_fn *visit;
    void *context;
};

/* Visits each of the fake_frames that a word of the range points to. */
os_range_fn sanitizers_visit_fake_frames;

/* malloc_usable_size. The block may have been freed, if its first page is still mapped. */
size_t sanitizers_block_bytes(void *block);

/* ---- Order between threads ---- */

/* Tell of an order that the program may rely on, and that uninstrumented code provides. */
ALWAYS_INLINE void sanitizers_release(const volatile void *address)
{
    if (unlikely(__tsan_release))
        __tsan_release((void *)address);
}

ALWAYS_INLINE void sanitizers_acquire(const volatile void *address)
{
    if (unlikely(__tsan_acquire))
        __tsan_acquire((void *)address);
}

/* What any thread has done so far comes before what this one does next, as for a finalizer. */
void sanitizers_acquire_all(void);

/* Tell of an order inside the runtime that comes from liburcu or a fence, or from atomics that may
 * run inside a blocking call, where ThreadSanitizer ignores them. Safe. */
ALWAYS_INLINE void sanitizers_give(const volatile void *address)
{
    if (RUNTIME_IS_RACE_CHECKED)
        sanitizers_release(address);
}

ALWAYS_INLINE void sanitizers_take(const volatile void *address)
{
    if (RUNTIME_IS_RACE_CHECKED)
        sanitizers_acquire(address);
}

void sanitizers_hide_slow(bool hide);

/* Brackets the runtime's use of a lock. Were that seen, it would order the program's threads and
 * so mask their races, while the runtime's atomics, which are not seen, would seem to be missing.
 * Valgrind is kept from the scans that are made under such locks. */
ALWAYS_INLINE void sanitizers_hide(bool hide)
{
    valgrind_ignore_errors(hide);
    if (!RUNTIME_IS_RACE_CHECKED && unlikely(__tsan_acquire))
        sanitizers_hide_slow(hide);
}

/* What a handler that is itself race-checked has interrupted. Safe. */
enum interrupted { PROGRAM_CODE, SANITIZER_CODE, SANITIZER_THREAD };
enum interrupted sanitizers_classify(const struct os_interruption *interruption);

#endif
