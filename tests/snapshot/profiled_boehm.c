/* A program for Boehm's collector, which profiles.sh runs under `mayfly run`. */
#include <gc.h>

#include <stdlib.h>

enum { BUFFER_BYTES = 256 * 1024 };

static void **volatile kept;
static void *volatile kept_buffer;

__attribute__((noinline)) static void make_kept(void)
{
    void **cell = GC_MALLOC(24);
    *cell = kept;
    kept = cell;
}

__attribute__((noinline)) static void make_garbage(void)
{
    *(volatile char *)GC_MALLOC_ATOMIC(100) = 1;
}

__attribute__((noinline)) static void make_and_free_buffer(void)
{
    GC_FREE(GC_MALLOC_ATOMIC(BUFFER_BYTES));
}

__attribute__((noinline)) static void make_hidden(void)
{
    static void *volatile *volatile hidden;
    hidden = calloc(100, sizeof *hidden);
    for (int i = 0; i < 100; i++)
        hidden[i] = GC_MALLOC(24);
}

int main(int argc, char **argv)
{
    (void)argv;
    GC_INIT();
    if (argc > 1) {
        make_hidden();
        GC_gcollect();
        return 0;
    }
    for (int i = 0; i < 1000; i++) {
        make_kept();
        make_garbage();
    }
    for (int i = 0; i < 100; i++)
        make_and_free_buffer();
    kept_buffer = GC_MALLOC_ATOMIC(BUFFER_BYTES);
}
