/* Lengauer and Tarjan's algorithm with path compression, and with no recursion. The simpler
 * Semi-NCA takes quadratic time on a long list whose items a table also holds. */
#include "dominators.h"
#include "search.h"
#include "support.h"

#include <stdlib.h>

enum { LOOKAHEAD = 12 };

/* An edge from a later vertex to an earlier one. */
struct back_edge {
    uint32_t from, to;
};

/* What one step of path compression reads, kept together. */
struct link {
    uint32_t ancestor;
    uint32_t least;      /* the vertex of least semidominator from here to below the ancestor */
    uint32_t least_semi; /* that semidominator */
};

struct frame {
    uint32_t vertex, edge, end;
};

struct work {
    const struct heap *heap;
    struct search search; /* only if there are keyed edges, to tell which hold */
    struct dominators result;
    uint32_t *vertex;   /* for each node; 0 until it is visited */
    struct link *links; /* for each vertex; the ancestor starts as its parent in the search */
    struct back_edge *back;
    uint32_t back_count;
    uint32_t *path;
    uint32_t first_open; /* edges to the vertices before this one do not count */
};

static struct frame visit(struct work *w, uint32_t node, uint32_t parent)
{
    const struct heap *heap = w->heap;
    uint32_t vertex = w->vertex[node] = w->result.count++;
    struct frame frame = {vertex, heap->first_edge[node], heap->first_edge[node + 1]};
    w->result.node[vertex] = node;
    w->links[vertex] = (struct link){parent, vertex, parent};
    for (uint32_t edge = frame.edge; edge < frame.end && edge - frame.edge < LOOKAHEAD; edge++) {
        __builtin_prefetch(&w->vertex[heap->target[edge]]);
        __builtin_prefetch(&heap->first_edge[heap->target[edge]]);
    }
    progress_step(vertex);
    return frame;
}

/* An edge from an earlier vertex offers that vertex itself as the semidominator. */
static void note_edge(struct work *w, uint32_t from, uint32_t to)
{
    if (to < w->first_open)
        return;
    if (from > to)
        w->back[w->back_count++] = (struct back_edge){from, to};
    else if (from < w->links[to].least_semi)
        w->links[to].least_semi = from;
}

static void number_from(struct work *w, uint32_t root, struct frame *stack)
{
    size_t depth = 0;
    stack[depth++] = visit(w, root, 0);
    while (depth) {
        struct frame *top = &stack[depth - 1];
        if (top->edge == top->end) {
            depth--;
            continue;
        }
        uint32_t edge = top->edge++, from = top->vertex, target = w->heap->target[edge];
        if (top->edge == top->end)
            depth--; /* so that a list needs no stack */
        if (!edge_holds(w->heap, &w->search, edge))
            continue;
        if (w->vertex[target])
            note_edge(w, from, w->vertex[target]);
        else
            stack[depth++] = visit(w, target, from);
    }
}

static void number_vertices(struct work *w)
{
    struct frame *stack = new_array(w->heap->node_count, sizeof *stack);
    w->vertex = new_array(w->heap->node_count, sizeof *w->vertex);
    progress_stage("ordering objects", w->heap->node_count);
    for (int stacks = 0; stacks <= 1; stacks++) {
        w->first_open = w->result.count;
        for (uint32_t root = 0; root < w->heap->root_count; root++)
            if (is_on_stack(&w->heap->roots[root]) == stacks)
                number_from(w, root, stack);
    }
    free(w->vertex);
    free(stack);
}

/* A radix sort by `to`, whose passes stay within the cache as a counting sort's would not. */
static void sort_back_edges(struct work *w)
{
    enum { BITS = 9, DIGITS = 1 << BITS };
    struct back_edge *spare = new_array(w->back_count, sizeof *spare);
    for (unsigned shift = 0; shift < 32 && w->result.count >> shift; shift += BITS) {
        uint32_t start[DIGITS + 1] = {0};
        for (uint32_t i = 0; i < w->back_count; i++)
            start[(w->back[i].to >> shift) % DIGITS + 1]++;
        for (unsigned digit = 1; digit < DIGITS; digit++)
            start[digit] += start[digit - 1];
        for (uint32_t i = 0; i < w->back_count; i++)
            spare[start[(w->back[i].to >> shift) % DIGITS]++] = w->back[i];
        struct back_edge *sorted = spare;
        spare = w->back;
        w->back = sorted;
    }
    free(spare);
}

/* The least semidominator above `vertex`, among the vertices after `current`. */
static const struct link *evaluate(struct work *w, uint32_t vertex, uint32_t current)
{
    struct link *links = w->links;
    size_t length = 0;
    for (uint32_t at = vertex; links[at].ancestor > current; at = links[at].ancestor)
        w->path[length++] = at;
    while (length) {
        struct link *link = &links[w->path[--length]];
        const struct link *above = &links[link->ancestor];
        if (above->least_semi < link->least_semi)
            *link = *above;
        else
            link->ancestor = above->ancestor;
    }
    return &links[vertex];
}

/* Takes the back edges to `vertex`, which are the last ones left. */
static uint32_t find_semidominator(struct work *w, uint32_t vertex)
{
    uint32_t semi = w->links[vertex].least_semi;
    while (w->back_count && w->back[w->back_count - 1].to == vertex) {
        const struct back_edge *edge = &w->back[--w->back_count];
        if (w->back_count >= 2 * LOOKAHEAD) {
            __builtin_prefetch(&w->links[(edge - 2 * LOOKAHEAD)->from]);
            __builtin_prefetch(&w->links[w->links[(edge - LOOKAHEAD)->from].ancestor]);
        }
        uint32_t offered = evaluate(w, edge->from, vertex)->least_semi;
        if (offered < semi)
            semi = offered;
    }
    return w->links[vertex].least_semi = semi;
}

/* Settles the vertices whose semidominator is `semi`, a list threaded through `dominator`. Each
 * gets its dominator, or is marked to share that of the vertex that it names. */
static void settle(struct work *w, uint32_t semi, uint32_t first, bool *shares)
{
    for (uint32_t vertex = first, next; vertex; vertex = next) {
        const struct link *link = evaluate(w, vertex, semi);
        next = w->result.dominator[vertex];
        shares[vertex] = link->least_semi < semi;
        w->result.dominator[vertex] = shares[vertex] ? link->least : semi;
    }
}

static void dominate(struct work *w)
{
    uint32_t count = w->result.count, *dominator = w->result.dominator;
    uint32_t *unsettled = new_array(count, sizeof *unsettled);
    bool *shares = new_array(count, sizeof *shares);
    w->path = new_array(count, sizeof *w->path);
    progress_stage("finding dominators", count);
    for (uint32_t vertex = count - 1; vertex > 0; vertex--) {
        settle(w, vertex, unsettled[vertex], shares);
        uint32_t semi = find_semidominator(w, vertex);
        if (semi == w->links[vertex].ancestor || semi == 0) { /* nothing can come between */
            dominator[vertex] = semi;
        } else {
            dominator[vertex] = unsettled[semi];
            unsettled[semi] = vertex;
        }
        progress_step(count - vertex);
    }
    for (uint32_t vertex = 1; vertex < count; vertex++)
        if (shares[vertex])
            dominator[vertex] = dominator[dominator[vertex]];
    free(w->path);
    free(shares);
    free(unsettled);
}

struct dominators find_dominators(const struct heap *heap)
{
    size_t most = (size_t)heap->node_count + 1;
    struct work w = {
        .heap = heap,
        .result = {1, new_array(most, sizeof(uint32_t)), new_array(most, sizeof(uint32_t))},
        .links = new_array(most, sizeof *w.links),
        .back = new_array(heap->edge_count, sizeof *w.back),
    };
    if (heap->keyed_count)
        w.search = search_from_roots(heap);
    number_vertices(&w);
    search_free(&w.search);
    sort_back_edges(&w);
    dominate(&w);
    free(w.links);
    free(w.back);
    return w.result;
}

void dominators_free(struct dominators *dominators)
{
    free(dominators->node);
    free(dominators->dominator);
}
