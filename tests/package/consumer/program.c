/* A user's program. It has globals with names that are common inside a runtime, which no way of
 * linking may confuse with Mayfly's own. */
#include <mayfly.h>

#include <stdio.h>

#if defined(_GNU_SOURCE) || defined(__STRICT_ANSI__) || defined(NDEBUG)
#error "Mayfly's own flags have leaked"
#endif
#if __has_include("heap/heap.h")
#error "Mayfly's private headers have leaked"
#endif

struct node {
    struct node *next;
    long value;
};
MF_TYPE(node_type, struct node, next);

struct node *heap;
long request;

int main(void)
{
    for (long i = 1; i <= 1000000; i++) {
        struct node *node = mf_new(&node_type);
        node->value = i;
        mf_store(&node->next, heap);
        if (i % 1000 == 0)
            mf_store(&heap, node);
    }
    mf_collect();
    for (const struct node *node = heap; node; node = node->next)
        request += node->value;

    struct mf_stats stats;
    mf_stats(&stats);
    printf("sum %ld, %s\n", request, stats.full_cycles ? "collected" : "never collected");
}
