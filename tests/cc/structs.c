/* Each struct from GC_malloc has blocks of its own, yet stays an object in which any word counts.
 */
#include <gc.h>

#include <assert.h>
#include <stdint.h>

enum { COUNT = 20000, BLOCK_BYTES = 32768 };

struct pair {
    struct pair *next;
    long number;
};
struct counter {
    long hidden, number;
};
typedef struct {
    long first, second;
} unnamed;

struct pair *pairs;
struct counter *counters[COUNT];
unnamed *others[COUNT];

static __attribute__((noinline)) void make(long i)
{
    struct pair *pair = GC_NEW(struct pair);
    pair->next = pairs;
    pair->number = i;
    pairs = pair;
    struct counter *counter = counters[i] = GC_NEW(struct counter);
    counter->hidden = (long)GC_STRDUP("kept");
    others[i] = GC_NEW(unnamed);
    others[i]->second = i;
    assert((uintptr_t)pair / BLOCK_BYTES != (uintptr_t)counters[i] / BLOCK_BYTES);
}

int main(void)
{
    for (long i = 0; i < COUNT / 2; i++) {
        make(i);
        assert(GC_base(pairs + 1) == pairs);
    }
    /* Cells of two sizes now serve one struct. */
    GC_set_all_interior_pointers(0);
    for (long i = COUNT / 2; i < COUNT; i++)
        make(i);
    assert(GC_size(pairs) == sizeof *pairs);

    char **grown = GC_REALLOC(counters[0], 1000 * sizeof *grown);
    grown[999] = GC_STRDUP("last");
    counters[0] = (struct counter *)grown;
    GC_gcollect();
    for (long i = 0; i < 4 * COUNT; i++)
        *(long *)GC_MALLOC_ATOMIC(8) = 0;
    assert(*grown[999] == 'l');
    long i = COUNT;
    for (const struct pair *pair = pairs; pair; pair = pair->next) {
        i--;
        assert(pair->number == i && others[i]->second == i && *(char *)counters[i]->hidden == 'k');
    }
    return i != 0;
}
