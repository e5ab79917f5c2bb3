/* Steps one full cycle over six objects, and prints their colours as a graph for docs/design.md:
 *
 *     cc docs/cycle.c $(pkg-config --cflags --libs mayfly) -o cycle
 *     ./cycle | neato -n -Tsvg > docs/cycle.svg */
#include <mayfly.h>
#include <mayfly/inspect.h>

#include <stdio.h>
#include <stdlib.h>

#define APART static __attribute__((noinline))

struct node {
    struct node *left, *right;
};
MF_TYPE(node_type, struct node, left, right);

enum name { A, B, C, D, E, F, NODES };
enum { FRAME_WIDTH = 135, ROW_HEIGHT = 44 }; /* in points */

static struct node *root;
/* Complemented, so that they keep nothing alive. */
static uintptr_t addresses[NODES];

static struct node *node(enum name name)
{
    return (struct node *)~addresses[name];
}

/* What returned calls left on the stack would count as roots. */
APART void wipe_stack(void)
{
    volatile char junk[16 * 1024];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = 0;
}

APART void build(void)
{
    for (enum name name = A; name < NODES; name++)
        addresses[name] = ~(uintptr_t)mf_new(&node_type);
    mf_store(&root, node(A));
    mf_store(&node(A)->left, node(B));
    mf_store(&node(B)->left, node(C));
    mf_store(&node(C)->left, node(D));
    mf_store(&node(C)->right, node(E));
    mf_store(&node(E)->left, node(F));
}

/* Without the barrier, D would now hang from a black object, and never be seen. */
APART void move_d_and_drop_e(void)
{
    mf_store(&node(A)->right, node(D));
    mf_store(&node(C)->left, NULL);
    mf_store(&node(C)->right, NULL);
}

APART bool is(enum name name, enum mf_colour colour)
{
    return mf_colour_of(node(name)) == colour;
}

static void step_until(enum name name, enum mf_colour colour)
{
    while (!is(name, colour)) {
        wipe_stack();
        if (mf_step() == MF_IDLE)
            abort();
    }
}

APART void draw_node(int frame, enum name name)
{
    static const char *const looks[] = {[MF_WHITE] = "fillcolor=white",
                                        [MF_GREY] = "fillcolor=grey70",
                                        [MF_BLACK] = "fillcolor=black, fontcolor=white"};
    static const int places[NODES][2] = {{0, 3}, {-1, 2}, {-1, 1}, {1, 0}, {-1, 0}, {-1, -1}};
    bool freed = !mf_base(node(name));
    printf("  n%d_%d [label=%c, pos=\"%d,%d\", %s]\n", frame, name, 'A' + name,
           frame * FRAME_WIDTH + places[name][0] * 24, places[name][1] * ROW_HEIGHT,
           freed ? "style=dotted, fontcolor=grey60" : looks[mf_colour_of(node(name))]);
    for (enum name to = A; !freed && to < NODES; to++)
        if (node(name)->left == node(to) || node(name)->right == node(to))
            printf("  n%d_%d -> n%d_%d\n", frame, name, frame, to);
}

static void draw(const char *caption)
{
    static int frame;
    if (mf_verify())
        abort();
    frame++;
    printf("  caption%d [label=\"%s\", pos=\"%d,%d\", shape=plain, style=\"\"]\n", frame, caption,
           frame * FRAME_WIDTH, 5 * ROW_HEIGHT - 10);
    printf("  root%d [label=root, pos=\"%d,%d\", shape=plain, style=\"\"]\n", frame,
           frame * FRAME_WIDTH, 4 * ROW_HEIGHT - 5);
    printf("  root%d -> n%d_%d\n", frame, frame, A);
    for (enum name name = A; name < NODES; name++)
        draw_node(frame, name);
}

int main(void)
{
    if (mf_init(&(struct mf_options){.manual = true}))
        return EXIT_FAILURE;
    build();
    wipe_stack();
    mf_collect();
    puts("digraph cycle {\n"
         "  node [fontname=Helvetica, fontsize=11, shape=circle, style=filled, width=0.35, "
         "margin=0]\n"
         "  edge [arrowsize=0.6]");
    draw("Survivors\\nstay black");
    wipe_stack();
    mf_begin_cycle(MF_FULL_CYCLE);
    step_until(A, MF_GREY);
    draw("A full cycle whitens,\\nthen shades the roots");
    step_until(A, MF_BLACK);
    draw("Scanning A\\nshades B");
    move_d_and_drop_e();
    draw("Moving D shades it;\\nE is dropped");
    do
        wipe_stack();
    while (mf_step() != MF_SWEEPING);
    draw("Nothing is grey:\\nwhite is garbage");
    while (mf_step())
        continue;
    draw("The sweep\\nfrees it");
    puts("}");
    return EXIT_SUCCESS;
}
