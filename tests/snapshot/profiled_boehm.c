/* A program for Boehm's collector, which profiles.sh runs under `mayfly run`. */
#include <gc.h>

static void **volatile kept;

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

int main(void)
{
    GC_INIT();
    for (int i = 0; i < 1000; i++) {
        make_kept();
        make_garbage();
    }
}
