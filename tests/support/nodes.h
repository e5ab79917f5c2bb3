/* The object that most tests allocate, and ways to ask what has become of one. */
#ifndef MAYFLY_TESTS_NODES_H
#define MAYFLY_TESTS_NODES_H

#include <mayfly.h>
#include <mayfly/inspect.h>
#include <string.h>

#define TEST_HELPER static __attribute__((noinline, unused))

struct node {
    struct node *left, *right;
    uintptr_t key;
};
MF_TYPE(node_type, struct node, left, right);

TEST_HELPER struct node *new_node(uintptr_t key)
{
    struct node *node = mf_new(&node_type);
    node->key = key;
    return node;
}

/* An address in a form that keeps nothing alive. */
TEST_HELPER uintptr_t hide(const void *pointer)
{
    return ~(uintptr_t)pointer;
}

TEST_HELPER void *unhide(uintptr_t hidden)
{
    return (void *)~hidden;
}

TEST_HELPER bool is_swept(uintptr_t hidden)
{
    return !mf_base(unhide(hidden));
}

/* Overwrites what returned calls left on the stack, which a conservative scan might find. */
__attribute__((no_sanitize("address", "thread"))) TEST_HELPER void clear_stack(void)
{
    volatile char junk[16 * 1024];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = 0;
    /* The saved frame pointer then fills the word that would be padding. */
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
}

/* A full cycle that returned calls have no say in. */
static inline __attribute__((always_inline)) void collect_afresh(void)
{
    clear_stack();
    mf_collect();
}

/* Allocates garbage, which overwrites any object that was wrongly freed. */
TEST_HELPER void churn(size_t bytes)
{
    for (size_t done = 0; done < bytes; done += sizeof(struct node))
        new_node(UINTPTR_MAX);
}

TEST_HELPER struct mf_stats read_stats(void)
{
    struct mf_stats stats;
    mf_stats(&stats);
    return stats;
}

static inline bool is_filled(const void *start, int byte, size_t bytes)
{
    const unsigned char *at = start;
    return !bytes || (at && *at == byte && memcmp(at, at + 1, bytes - 1) == 0);
}

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

#endif
