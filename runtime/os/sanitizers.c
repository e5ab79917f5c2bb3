/* Calls the sanitizers' runtimes, if the program has them. */
#include "os/sanitizers.h"

#include "os/memory.h"

#include <dlfcn.h>
#include <malloc.h>

/* NOLINTBEGIN(readability-redundant-declaration) */
WEAK_IMPORT void __asan_poison_memory_region(const volatile void *start, size_t bytes);
WEAK_IMPORT void *__asan_region_is_poisoned(void *start, size_t bytes);
WEAK_IMPORT void *__asan_addr_is_in_fake_stack(void *stack, void *word, void **start, void **end);
WEAK_IMPORT void __lsan_register_root_region(const void *start, size_t bytes);
WEAK_IMPORT void __lsan_unregister_root_region(const void *start, size_t bytes);
WEAK_IMPORT void __lsan_ignore_object(const void *block);
WEAK_IMPORT size_t __sanitizer_get_allocated_size(const volatile void *block);
WEAK_IMPORT void __tsan_java_init(uintptr_t heap, uintptr_t bytes);
WEAK_IMPORT void __tsan_java_alloc(uintptr_t start, uintptr_t bytes);
WEAK_IMPORT void __tsan_java_free(uintptr_t start, uintptr_t bytes);
WEAK_IMPORT void __tsan_java_finalize(void);
WEAK_IMPORT void *__tsan_get_current_fiber(void);
WEAK_IMPORT intptr_t __tsan_testonly_shadow_stack_current_size(void);
WEAK_IMPORT void AnnotateIgnoreWritesBegin(const char *file, int line);
WEAK_IMPORT void AnnotateIgnoreWritesEnd(const char *file, int line);
WEAK_IMPORT void AnnotateIgnoreSyncBegin(const char *file, int line);
WEAK_IMPORT void AnnotateIgnoreSyncEnd(const char *file, int line);
/* NOLINTEND(readability-redundant-declaration) */

/* Written once, before the first signal, and only if the runtime is race-checked. */
static struct {
    uintptr_t start, end;
} race_checker;

static void find_race_checker(void)
{
#ifdef DLFO_EH_SEGMENT_TYPE /* from glibc 2.35 */
    struct dl_find_object module;
    if (_dl_find_object((void *)(uintptr_t)__tsan_acquire, &module) == 0) {
        race_checker.start = (uintptr_t)module.dlfo_map_start;
        race_checker.end = (uintptr_t)module.dlfo_map_end;
    }
#endif
}

void sanitizers_start(const void *heap, size_t bytes)
{
    if (__tsan_java_init)
        __tsan_java_init((uintptr_t)heap, bytes);
    if (RUNTIME_IS_RACE_CHECKED)
        find_race_checker();
}

void sanitizers_free(const void *start, size_t bytes)
{
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(start, bytes);
    /* Freeing forgets the range's locks and atomics; only allocating forgets its accesses. */
    if (__tsan_java_free) {
        __tsan_java_free((uintptr_t)start, bytes);
        __tsan_java_alloc((uintptr_t)start, bytes);
        __tsan_java_free((uintptr_t)start, bytes);
    }
}

void sanitizers_resize_root(const void *start, size_t old_bytes, size_t bytes)
{
    if (!__lsan_register_root_region)
        return;
    if (bytes)
        __lsan_register_root_region(start, bytes);
    if (old_bytes)
        __lsan_unregister_root_region(start, old_bytes);
}

void sanitizers_keep(const void *block)
{
    if (__lsan_ignore_object)
        __lsan_ignore_object(block);
}

/* A function keeps its frame's address in a register or on the real stack until it returns. */
UNSANITIZED void sanitizers_visit_fake_frames(const char *start, const char *end, void *context)
{
    const struct fake_frames *frames = context;
    void *const volatile *word = (void **)round_up((uintptr_t)start, sizeof *word);
    for (void *low, *high; (const char *)(word + 1) <= end; word++)
        if (__asan_addr_is_in_fake_stack(frames->fake_stack, *word, &low, &high))
            frames->visit(low, high, frames->context);
}

size_t sanitizers_block_bytes(void *block)
{
    if (__tsan_acquire)
        return __sanitizer_get_allocated_size(block);
    if (!__asan_region_is_poisoned)
        return malloc_usable_size(block);
    /* Asking for the size may take a lock. A red zone follows every block. */
    char *end = NULL;
    for (char *at = block; !end; at += KIB)
        end = __asan_region_is_poisoned(at, KIB);
    return (size_t)(end - (char *)block);
}

void sanitizers_acquire_all(void)
{
    if (__tsan_java_finalize)
        __tsan_java_finalize();
}

/* To ignore writes is to ignore reads too. */
void sanitizers_hide_slow(bool hide)
{
    (hide ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
    (hide ? AnnotateIgnoreSyncBegin : AnnotateIgnoreSyncEnd)(__FILE__, __LINE__);
}

/* With no instrumented call under way, a thread is starting or ending, or is the one that
 * ThreadSanitizer keeps for itself. That one alone sleeps there. */
UNSANITIZED enum interrupted sanitizers_classify(const struct os_interruption *interruption)
{
    uintptr_t at = os_interrupted_at(interruption);
    bool inside = at >= race_checker.start && at < race_checker.end;
    if (__tsan_get_current_fiber() && __tsan_testonly_shadow_stack_current_size() > 0)
        return inside ? SANITIZER_CODE : PROGRAM_CODE;
    return inside && os_was_cut_short(interruption) ? SANITIZER_THREAD : SANITIZER_CODE;
}
