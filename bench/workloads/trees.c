/* Builds, walks and drops binary trees of 31 to 131,071 nodes, beside one that stays alive. An
 * operation is a round that spends as many nodes on each size. */
#include "programs.h"

enum { ROUNDS = 192, LIVE_NODES = 4000000, MIN_HEIGHT = 5, MAX_HEIGHT = 17, STEP_NODES = 511 };

struct node {
    struct node *left, *right;
};
TYPE(node_type, struct node, left, right);

static struct node *join(struct node *left, struct node *right)
{
    struct node *node = NEW(node_type);
    STORE(&node->left, left);
    STORE(&node->right, right);
    return node;
}

static struct node *build(size_t nodes)
{
    if (nodes == 0)
        return NULL;
    struct node *left = build(nodes / 2);
    return join(left, build((nodes - 1) / 2));
}

/* Counts the nodes, and frees them if the peer needs that. */
static size_t consume(struct node *node)
{
    if (!node)
        return 0;
    size_t nodes = 1 + consume(node->left) + consume(node->right);
    FREE(node);
    return nodes;
}

/* These two cut a big tree's work into steps. */
static struct node *build_in_steps(struct thread *thread, size_t nodes)
{
    if (nodes <= STEP_NODES) {
        struct node *tree = build(nodes);
        end_step(thread);
        return tree;
    }
    struct node *left = build_in_steps(thread, nodes / 2);
    return join(left, build_in_steps(thread, (nodes - 1) / 2));
}

static size_t consume_in_steps(struct thread *thread, struct node *node, size_t nodes)
{
    size_t found;
    if (nodes <= STEP_NODES) {
        found = consume(node);
        end_step(thread);
        return found;
    }
    found = 1 + consume_in_steps(thread, node->left, nodes / 2) +
            consume_in_steps(thread, node->right, (nodes - 1) / 2);
    FREE(node);
    return found;
}

static void churn(struct thread *thread, unsigned height)
{
    size_t nodes = ((size_t)1 << height) - 1;
    for (size_t i = 0; i < (size_t)1 << (MAX_HEIGHT - height); i++) {
        if (nodes >= STEP_NODES) {
            check(thread, consume_in_steps(thread, build_in_steps(thread, nodes), nodes));
        } else {
            check(thread, consume(build(nodes)));
            end_operation(thread, i, (STEP_NODES + 1) >> height);
        }
    }
}

void run_trees(struct thread *thread)
{
    struct node *long_lived = build(live_share(thread, LIVE_NODES));
    size_t rounds = work_share(thread, ROUNDS);
    start_timing(thread);
    for (size_t round = 0; round < rounds; round++)
        for (unsigned height = MIN_HEIGHT; height <= MAX_HEIGHT; height += 2)
            churn(thread, height);
    stop_timing(thread);
    check(thread, consume(long_lived));
}
