/* A program on <mayfly.h> that puts young objects into an old one with no barrier, in each way that
 * a program, a library or the kernel can write. It fails if a young cycle then frees one. */
#include <mayfly.h>
#include <mayfly/inspect.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 1024, BYTES = COUNT * sizeof(void *) };

static void by_assignment(long **to, long **from)
{
    for (size_t i = 0; i < COUNT; i++)
        to[i] = from[i];
}

static void by_bytes(long **to, long **from)
{
    for (size_t i = BYTES; i--;)
        ((volatile char *)to)[i] = ((char *)from)[i];
}

static void by_atomics(long **to, long **from)
{
    for (size_t i = 0; i < COUNT; i++)
        __atomic_fetch_or((uintptr_t *)&to[i], (uintptr_t)from[i], __ATOMIC_SEQ_CST);
}

static void by_memcpy(long **to, long **from)
{
    memcpy(to, from, BYTES);
}

static void by_sscanf(long **to, long **from)
{
    for (size_t i = 0; i < COUNT; i++) {
        char text[32];
        snprintf(text, sizeof text, "%p", (void *)from[i]);
        if (sscanf(text, "%p", (void **)&to[i]) != 1)
            abort();
    }
}

static void by_the_kernel(long **to, long **from)
{
    int ends[2];
    if (pipe(ends) || write(ends[1], from, BYTES) != BYTES || read(ends[0], to, BYTES) != BYTES)
        abort();
}

static int survives(const char *name, void (*store)(long **to, long **from))
{
    long **old = mf_alloc(BYTES), **young = malloc(BYTES); /* which is no root */
    mf_collect();
    for (long i = 0; i < COUNT; i++)
        *(young[i] = mf_alloc_data(48)) = i + 1;
    store(old, young);
    free(young);
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_current_phase() != MF_IDLE;)
        mf_step();
    for (long i = 0; i < 16 * COUNT; i++)
        mf_keep_alive(mf_alloc_data(48));
    long lost = 0;
    for (long i = 0; i < COUNT; i++)
        lost += !mf_base(old[i]) || *old[i] != i + 1;
    if (lost)
        fprintf(stderr, "%s: lost %ld objects\n", name, lost);
    return !lost;
}

#define SURVIVES(store) survives(#store, store)

int main(void)
{
    mf_init(&(struct mf_options){.manual = true});
    return !(SURVIVES(by_assignment) & SURVIVES(by_bytes) & SURVIVES(by_atomics) &
             SURVIVES(by_memcpy) & SURVIVES(by_sscanf) & SURVIVES(by_the_kernel));
}
