/* glibc marks each block in a thread's cache with one random key, in the block's second word. The
 * block's size stands in the word before it. */
#include "os/freed.h"

#include "os/context.h"
#include "os/memory.h"
#include "os/sanitizers.h"

#include <malloc.h>
#include <stdlib.h>

enum { ALIGNMENT = 16, LARGEST_CACHED = 1040, SCRUBBED = 0xdb, SMALLEST_PAGE = 4096 };

/* Complemented, so that this variable does not look like such a block. */
static uintptr_t not_key = UINTPTR_MAX;

void os_scrub_freed_memory(void)
{
#ifdef M_PERTURB
    if (sanitizers_are_present())
        return;
    mallopt(M_PERTURB, SCRUBBED);
    /* The volatile copy keeps the compiler from objecting to a read that is meant. */
    uintptr_t *volatile block = calloc(2, sizeof *block);
    free(block);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
    not_key = block ? ~block[1] : UINTPTR_MAX;
#endif
}

/* The last word of a block is not scrubbed either. */
UNSANITIZED static bool follows_scrubbed(const uintptr_t *word)
{
    const uintptr_t scrubbed = UINTPTR_MAX / 0xff * SCRUBBED;
    return *word != scrubbed && ((uintptr_t)word % SMALLEST_PAGE || os_is_readable(word - 1)) &&
           word[-1] == scrubbed;
}

UNSANITIZED struct os_range os_next_unscrubbed(const char *start, const char *end)
{
    for (uintptr_t at = round_up((uintptr_t)start, ALIGNMENT);
         ~not_key && at + ALIGNMENT <= (uintptr_t)end; at += ALIGNMENT) {
        const uintptr_t *block = (const uintptr_t *)at;
        if (follows_scrubbed(block))
            return (struct os_range){at, sizeof *block};
        if (~block[1] != not_key || !os_is_readable(block - 1))
            continue;
        size_t bytes = round_down(block[-1], ALIGNMENT);
        if (bytes >= 2 * ALIGNMENT && bytes <= LARGEST_CACHED)
            return (struct os_range){at, bytes - sizeof(size_t)};
    }
    return (struct os_range){(uintptr_t)end, 0};
}
