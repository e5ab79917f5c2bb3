/* A program that puts mf_alloc in malloc's place, and must be told that it cannot. */
#include <mayfly.h>

#include <stdlib.h>

void *malloc(size_t bytes)
{
    return mf_alloc(bytes);
}

int main(void)
{
    void *volatile block = malloc(1);
    return !block; /* NOLINT(clang-analyzer-unix.Malloc) */
}
