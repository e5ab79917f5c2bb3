/* A program on <mayfly.h> that writes plain `=`. With an argument, it hides one store from the pass
 * in inline assembly. */
#include <mayfly.h>
#include <mayfly/inspect.h>

struct node {
    struct node *next;
    long key;
};
MF_TYPE(node_type, struct node, next);

static __attribute__((noinline)) void append_unseen(struct node *last)
{
#ifdef __x86_64__
    __asm__("mov %1, %0" : "=m"(last->next) : "r"(mf_new(&node_type)));
#else
    __asm__("str %1, %0" : "=m"(last->next) : "r"(mf_new(&node_type)));
#endif
}

int main(int argc, char **argv)
{
    (void)argv;
    mf_init(&(struct mf_options){.manual = true});
    struct node *first = mf_new(&node_type), *last = first;
    for (long key = 1; key <= 1000; key++) {
        if (key % 100 == 0)
            mf_collect();
        struct node *node = mf_new(&node_type);
        /* A guard on the allocator's own cursor would have shaded it. */
        if (mf_colour_of(node) != MF_WHITE)
            return 2;
        node->key = key;
        last = last->next = node;
    }
    mf_collect();
    if (argc > 1)
        append_unseen(last);
    size_t violations = mf_verify();
    mf_keep_alive(first);
    return violations != 0;
}
