/* The `graph` command: a small heap, or the part around one object, for Graphviz to draw in white,
 * grey and black. */
#include "commands.h"
#include "names.h"
#include "support.h"

#include <inttypes.h>
#include <stdlib.h>

struct picture {
    struct report *report;
    const struct heap *heap;
    struct search search;
    bool *shown; /* for each node */
    uint32_t *nodes;
    uint32_t count;
};

static void include(struct picture *p, uint32_t node)
{
    if (!p->shown[node])
        p->nodes[p->count++] = node;
    p->shown[node] = true;
}

/* Up to half of the picture is the path to the object; the rest is what is nearest below it. */
static void include_around(struct picture *p, uint32_t object)
{
    const struct heap *heap = p->heap;
    uint64_t limit = p->report->limit;
    include(p, object);
    for (uint32_t node = object;
         is_reached(&p->search, node) && !is_root(heap, node) && p->count < limit / 2;) {
        node = p->search.holder[node];
        include(p, node);
    }
    for (uint32_t at = 0, below = p->count; at < p->count; at = at ? at + 1 : below) {
        const uint32_t *edges = &heap->first_edge[p->nodes[at]];
        for (uint32_t edge = edges[0]; edge < edges[1] && p->count < limit; edge++)
            include(p, heap->target[edge]);
    }
}

static bool choose_nodes(struct picture *p, const char *word)
{
    const struct heap *heap = p->heap;
    if (word) {
        uint32_t object = object_named(heap, &p->search, word);
        if (object != NONE)
            include_around(p, object);
        return object != NONE;
    }
    if (object_count(heap) > p->report->limit)
        return complain("%" PRIu32 " objects are too many to draw; name an address or a type to "
                        "draw the part around it, or raise --top",
                        object_count(heap));
    for (uint32_t node = 0; node < heap->node_count; node++)
        if (!is_root(heap, node) || heap->first_edge[node] < heap->first_edge[node + 1])
            include(p, node);
    return true;
}

/* In a label, Graphviz gives a meaning to backslashes and to HTML's entities, and it refuses very
 * long ones. They are cut between two characters. */
static void print_label_text(FILE *out, const char *text)
{
    enum { MOST_BYTES = 120 };
    const char *at = text;
    for (; *at && (at - text < MOST_BYTES || (*at & 0xc0) == 0x80); at++) {
        if (*at == '&')
            fputs("&amp;", out);
        else
            fprintf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    fputs(*at ? "..." : "", out);
}

static uint32_t count_hidden_edges(const struct picture *p, uint32_t node)
{
    uint32_t count = 0;
    for (uint32_t edge = p->heap->first_edge[node]; edge < p->heap->first_edge[node + 1]; edge++)
        count += !p->shown[p->heap->target[edge]];
    return count;
}

static void draw_node(const struct picture *p, uint32_t node)
{
    static const char *const paints[] = {[SNAPSHOT_WHITE] = "fillcolor=white",
                                         [SNAPSHOT_GREY] = "fillcolor=grey70",
                                         [SNAPSHOT_BLACK] = "fillcolor=black, fontcolor=white"};
    const struct heap *heap = p->heap;
    FILE *out = p->report->out;
    uint32_t hidden = count_hidden_edges(p, node);
    fprintf(out, "  n%" PRIu32 " [label=\"", node);
    print_label_text(out, node_name(heap, node));
    if (!is_root(heap, node))
        fprintf(out, "\\n0x%" PRIx64 "\\n%s%s", heap->address[node],
                format_number(CELL_BYTES, (int64_t)bytes_of(heap, node)).text,
                is_reached(&p->search, node) ? "" : ", garbage");
    if (hidden)
        fprintf(out, "\\n(%" PRIu32 " more pointer%s)", hidden, hidden == 1 ? "" : "s");
    fprintf(out, "\", %s];\n",
            is_root(heap, node) ? "style=filled, color=steelblue, fillcolor=lightblue"
                                : paints[heap->colour[node]]);
}

static void draw_edge(const struct picture *p, uint32_t holder, uint32_t edge, const char *slot)
{
    const struct heap *heap = p->heap;
    FILE *out = p->report->out;
    uint32_t target = heap->target[edge];
    bool forbidden = heap->colour[holder] == SNAPSHOT_BLACK &&
                     heap->colour[target] == SNAPSHOT_WHITE && !edge_is(heap, edge, SNAPSHOT_KEYED);
    fprintf(out, "  n%" PRIu32 " -> n%" PRIu32 " [label=\"", holder, target);
    print_label_text(out, slot);
    fprintf(out, "\"%s%s];\n", edge_is(heap, edge, SNAPSHOT_CONSERVATIVE) ? ", style=dashed" : "",
            forbidden ? ", color=red, fontcolor=red, penwidth=2" : "");
}

static void list_edge(const struct picture *p, uint32_t holder, uint32_t edge, const char *slot)
{
    REPORT_ROW(p->report, NUMBER(holder), NUMBER(p->heap->target[edge]), TEXT(slot),
               NUMBER(edge_is(p->heap, edge, SNAPSHOT_CONSERVATIVE)));
}

static void for_each_edge(const struct picture *p,
                          void (*show)(const struct picture *, uint32_t, uint32_t, const char *))
{
    for (uint32_t i = 0; i < p->count; i++) {
        const uint32_t *edges = &p->heap->first_edge[p->nodes[i]];
        for (uint32_t edge = edges[0]; edge < edges[1]; edge++) {
            if (!p->shown[p->heap->target[edge]])
                continue;
            char *slot = new_slot_name(p->heap, p->nodes[i], edge);
            show(p, p->nodes[i], edge, slot);
            free(slot);
        }
    }
}

static void draw(const struct picture *p)
{
    progress_clear();
    fputs("digraph heap {\n"
          "  rankdir=LR;\n"
          "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=11];\n"
          "  edge [fontname=Helvetica, fontsize=10];\n",
          p->report->out);
    for (uint32_t i = 0; i < p->count; i++)
        draw_node(p, p->nodes[i]);
    for_each_edge(p, draw_edge);
    fputs("}\n", p->report->out);
}

static void list(const struct picture *p)
{
    static const struct column nodes[] = {{"id", CELL_COUNT},       {"address", CELL_ADDRESS},
                                          {"bytes", CELL_BYTES},    {"name", CELL_TEXT},
                                          {"colour", CELL_TEXT},    {"root", CELL_FLAG},
                                          {"reachable", CELL_FLAG}, {0}};
    static const struct column edges[] = {{"from", CELL_COUNT},
                                          {"to", CELL_COUNT},
                                          {"slot", CELL_TEXT},
                                          {"conservative", CELL_FLAG},
                                          {0}};
    const struct heap *heap = p->heap;
    report_table(p->report, "nodes", nodes);
    for (const uint32_t *node = p->nodes; node < p->nodes + p->count; node++)
        REPORT_ROW(p->report, NUMBER(*node), NUMBER(heap->address[*node]),
                   NUMBER(bytes_of(heap, *node)), TEXT(node_name(heap, *node)),
                   TEXT(is_root(heap, *node) ? "" : colour_name(heap, *node)),
                   NUMBER(is_root(heap, *node)), NUMBER(is_reached(&p->search, *node)));
    report_table(p->report, "edges", edges);
    for_each_edge(p, list_edge);
}

bool show_graph(struct report *report, const struct heap *heap, const char *word)
{
    struct picture p = {report,
                        heap,
                        search_from_roots(heap),
                        new_array(heap->node_count, sizeof *p.shown),
                        new_array(heap->node_count, sizeof *p.nodes),
                        0};
    bool chosen = choose_nodes(&p, word);
    if (chosen)
        (report->json ? list : draw)(&p);
    free(p.nodes);
    free(p.shown);
    search_free(&p.search);
    return chosen;
}
