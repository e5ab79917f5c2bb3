/* Loops that store no pointers, to show what mayfly-cc's barriers cost where none is needed.
 * `kernels NAME` prints the microseconds of the fastest of a few runs, and a checksum; `kernels`
 * lists the names. */
#include <gc.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../harness/clock.h"

#define KERNEL static __attribute__((noinline)) uint64_t

enum { SIDE = 192, ITEMS = 1 << 16, BYTES = 1 << 20, RUNS = 15 };

static uint64_t next_random(uint64_t *state)
{
    return (*state = *state * 6364136223846793005 + 1442695040888963407) >> 16;
}

KERNEL matrix_product(void *output, const void *input)
{
    double(*product)[SIDE] = output;
    const double(*a)[SIDE] = input, (*b)[SIDE] = a + SIDE;
    for (size_t i = 0; i < SIDE; i++)
        for (size_t k = 0; k < SIDE; k++)
            for (size_t j = 0; j < SIDE; j++)
                product[i][j] += a[i][k] * b[k][j];
    return (uint64_t)product[SIDE / 2][SIDE / 3];
}

#define SHELL_SORT(name, T)                                                                        \
    KERNEL name(void *output, const void *input)                                                   \
    {                                                                                              \
        (void)input;                                                                               \
        T *items = output;                                                                         \
        uint64_t state = 1;                                                                        \
        for (size_t i = 0; i < ITEMS; i++)                                                         \
            items[i] = (T)(next_random(&state) >> 8);                                              \
        for (size_t gap = 29524; gap; gap /= 3)                                                    \
            for (size_t i = gap, j; i < ITEMS; i++) {                                              \
                T item = items[i];                                                                 \
                for (j = i; j >= gap && items[j - gap] > item; j -= gap)                           \
                    items[j] = items[j - gap];                                                     \
                items[j] = item;                                                                   \
            }                                                                                      \
        return (uint64_t)items[ITEMS / 2];                                                         \
    }

SHELL_SORT(int_sort, int)
SHELL_SORT(word_sort, int64_t)

KERNEL byte_hash(void *output, const void *input)
{
    uint64_t *hashes = output;
    const unsigned char *bytes = input;
    for (size_t block = 0; block < BYTES / 64; block++) {
        uint64_t hash = 14695981039346656037U;
        for (size_t i = 0; i < 64; i++)
            hash = (hash ^ *bytes++) * 1099511628211;
        hashes[block] = hash;
    }
    return hashes[7];
}

/* The worst case: a loop that the compiler vectorises, and that does nothing but store. */
KERNEL word_sums(void *output, const void *input)
{
    uint64_t *sums = output;
    const uint64_t *terms = input;
    for (size_t round = 0; round < 1000; round++)
        for (size_t i = 0; i < 2048; i++)
            sums[i] += terms[i];
    return sums[7];
}

static char *text_in(void *memory)
{
    char *text = memory;
    for (size_t i = 0; i < 4096; i++)
        text[i] = (char)('a' + i * i % 26);
    return text;
}

KERNEL byte_copy(void *output, const void *input)
{
    (void)input;
    const char *text = text_in(output);
    for (size_t round = 0; round < 500; round++) {
        char *to = (char *)output + 8192 + round;
        for (const char *from = text; (*to++ = *from++);) {
        }
    }
    return (unsigned char)text[9000];
}

KERNEL short_memcpy(void *output, const void *input)
{
    (void)input;
    char *text = text_in(output);
    for (size_t i = 0; i < 500000; i++)
        memcpy(text + 8192 + i * 7 % 4096, text + i % 2048, 1 + i / 64 % 64);
    return (unsigned char)text[9000];
}

static const struct kernel {
    const char *name;
    uint64_t (*run)(void *output, const void *input);
} kernels[] = {{"matrix_product", matrix_product}, {"int_sort", int_sort},
               {"byte_hash", byte_hash},           {"word_sort", word_sort},
               {"word_sums", word_sums},           {"byte_copy", byte_copy},
               {"short_memcpy", short_memcpy}};

static void measure(const struct kernel *kernel)
{
    double *input = GC_MALLOC_ATOMIC(BYTES);
    void *output = GC_MALLOC_ATOMIC(BYTES);
    uint64_t fastest = UINT64_MAX, checksum = 0;
    for (size_t i = 0; i < BYTES / sizeof *input; i++)
        input[i] = (double)(i % 17);
    for (int run = 0; run < RUNS; run++) {
        memset(output, 0, BYTES);
        uint64_t start = now_ns();
        checksum += kernel->run(output, input);
        uint64_t taken = now_ns() - start;
        fastest = taken < fastest ? taken : fastest;
    }
    printf("%" PRIu64 " %" PRIu64 "\n", fastest / 1000, checksum);
}

int main(int argc, char **argv)
{
    GC_INIT();
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        if (argc == 1)
            puts(kernels[i].name);
        else if (strcmp(argv[1], kernels[i].name) == 0)
            measure(&kernels[i]);
    }
    return 0;
}
