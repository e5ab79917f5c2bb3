/* The `retainers` command: the top of the dominator tree. Siblings of one type form one group,
 * which also takes in what they dominate of that type, so a list, a tree or a table's entries are a
 * row. */
#include "commands.h"
#include "dominators.h"
#include "names.h"
#include "sites.h"
#include "support.h"

#include <stdlib.h>

struct group {
    uint32_t parent; /* group 0 is above all others, and is not shown */
    uint32_t kind;   /* a type, or the number of types plus a root */
    uint32_t depth;
    uint32_t members;
    uint32_t largest; /* the node that retains most */
    int64_t largest_bytes;
    struct amount retained;
    uint32_t rows, next_row; /* for laying out the groups that are shown */
};

struct groups {
    struct group *at;
    uint32_t count;
    uint32_t *table; /* open addressing by parent and kind; 0 is empty */
    size_t table_size;
    uint32_t *of_node; /* if there are samples: each node's group, or 0 if it has none */
};

static uint32_t *table_slot(const struct groups *groups, uint32_t parent, uint32_t kind)
{
    size_t slot = (((uint64_t)parent << 32 | kind) * UINT64_C(0x9e3779b97f4a7c15)) >>
                  (64 - __builtin_ctzll(groups->table_size));
    for (;; slot = (slot + 1) & (groups->table_size - 1)) {
        const struct group *group = &groups->at[groups->table[slot]];
        if (!groups->table[slot] || (group->parent == parent && group->kind == kind))
            return &groups->table[slot];
    }
}

static void add_group(struct groups *groups, struct group group)
{
    MAKE_ROOM(groups->at, groups->count);
    groups->at[groups->count++] = group;
    uint32_t first = groups->count - 1;
    if (groups->table_size < 2 * (size_t)groups->count) {
        free(groups->table);
        groups->table_size = groups->table_size ? 2 * groups->table_size : 64;
        groups->table = new_array(groups->table_size, sizeof *groups->table);
        first = 1;
    }
    for (uint32_t i = first; i < groups->count; i++)
        *table_slot(groups, groups->at[i].parent, groups->at[i].kind) = i;
}

/* Returns the group that `node` joins, given the group of its dominator. */
static uint32_t join_group(struct groups *groups, const struct heap *heap, uint32_t node,
                           uint32_t parent, struct amount retained, uint32_t max_depth)
{
    uint32_t kind = is_root(heap, node) ? heap->type_count + node : type_of(heap, node)->namesake;
    uint32_t depth = groups->at[parent].depth + 1;
    if (kind == groups->at[parent].kind) {
        groups->at[parent].members++;
        return parent;
    }
    if (depth > max_depth || !retained.objects)
        return NONE;
    if (!*table_slot(groups, parent, kind))
        add_group(groups, (struct group){.parent = parent, .kind = kind, .depth = depth});
    struct group *group = &groups->at[*table_slot(groups, parent, kind)];
    group->members++;
    add_amount(&group->retained, retained);
    if (retained.bytes > group->largest_bytes) {
        group->largest = node;
        group->largest_bytes = retained.bytes;
    }
    return (uint32_t)(group - groups->at);
}

static struct amount *add_up_retained(const struct heap *heap, const struct dominators *tree)
{
    struct amount *retained = new_array(tree->count, sizeof *retained);
    progress_stage("adding up", tree->count);
    for (uint32_t vertex = tree->count - 1; vertex > 0; vertex--) {
        add_amount(&retained[vertex], amount_of(heap, tree->node[vertex]));
        add_amount(&retained[tree->dominator[vertex]], retained[vertex]);
        progress_step(tree->count - vertex);
    }
    return retained;
}

static struct groups find_groups(const struct heap *heap, uint32_t max_depth)
{
    struct dominators tree = find_dominators(heap);
    struct amount *retained = add_up_retained(heap, &tree);
    uint32_t *group_of = new_array(tree.count, sizeof *group_of);
    struct groups groups = {0};
    add_group(&groups, (struct group){.kind = NONE, .retained = retained[0]});
    progress_stage("grouping", tree.count);
    for (uint32_t vertex = 1; vertex < tree.count; vertex++) {
        uint32_t parent = group_of[tree.dominator[vertex]];
        if (tree.count - vertex > 16)
            __builtin_prefetch(&heap->shape[tree.node[vertex + 16]]);
        group_of[vertex] = parent == NONE ? NONE
                                          : join_group(&groups, heap, tree.node[vertex], parent,
                                                       retained[vertex], max_depth);
        progress_step(vertex);
    }
    groups.of_node = new_array(heap->sample_count ? heap->node_count : 0, sizeof *groups.of_node);
    for (uint32_t vertex = 1; heap->sample_count && vertex < tree.count; vertex++)
        groups.of_node[tree.node[vertex]] = group_of[vertex] == NONE ? 0 : group_of[vertex];
    free(group_of);
    free(retained);
    dominators_free(&tree);
    return groups;
}

/* A parent retains no less than its child and is made before it, so it comes first. */
static int by_retained(const void *left, const void *right, void *groups)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct group *at = groups;
    if (at[a].retained.bytes != at[b].retained.bytes)
        return at[a].retained.bytes > at[b].retained.bytes ? -1 : 1;
    return (a > b) - (a < b);
}

/* Returns the `shown` largest groups, each followed by its descendants. */
static uint32_t *lay_out(const struct groups *groups, uint32_t shown)
{
    struct group *at = groups->at;
    uint32_t *ranked = new_array(groups->count, sizeof *ranked);
    uint32_t *rows = new_array(shown, sizeof *rows);
    for (uint32_t i = 0; i < groups->count; i++)
        ranked[i] = i;
    qsort_r(ranked, groups->count, sizeof *ranked, by_retained, at);
    for (uint32_t i = shown; i > 0; i--)
        at[at[ranked[i]].parent].rows += ++at[ranked[i]].rows;
    for (uint32_t i = 1; i <= shown; i++) {
        struct group *group = &at[ranked[i]], *parent = &at[group->parent];
        rows[parent->next_row] = ranked[i];
        group->next_row = parent->next_row + 1;
        parent->next_row += group->rows;
    }
    free(ranked);
    return rows;
}

static char *by_group(const struct heap *heap, uint32_t object, const void *context)
{
    const struct groups *groups = context;
    if (!groups->of_node[object])
        return NULL;
    uint32_t parent = groups->at[groups->of_node[object]].parent;
    return new_text("%s under %s", node_name(heap, object),
                    parent ? node_name(heap, groups->at[parent].largest) : "several roots");
}

void show_retainers(struct report *report, const struct heap *heap, uint32_t max_depth)
{
    static const struct column columns[] = {
        {"retained_bytes", CELL_BYTES}, {"retained_objects", CELL_COUNT},
        {"count", CELL_COUNT},          {"largest", CELL_ADDRESS},
        {"depth", CELL_DEPTH},          {"retainer", CELL_TEXT},
        {"shared_by_roots", CELL_FLAG}, {0}};
    struct groups groups = find_groups(heap, max_depth);
    uint32_t total = groups.count - 1, shown = total < report->limit ? total : report->limit;
    uint32_t *rows = lay_out(&groups, shown);
    report_value(report, (struct column){"reachable_bytes", CELL_BYTES},
                 (union cell)NUMBER(groups.at[0].retained.bytes));
    report_table(report, "retainers", columns);
    for (uint32_t i = 0; i < shown; i++) {
        const struct group *group = &groups.at[rows[i]];
        bool root = is_root(heap, group->largest);
        REPORT_ROW(report, NUMBER(group->retained.bytes), NUMBER(group->retained.objects),
                   NUMBER(group->members), NUMBER(root ? 0 : heap->address[group->largest]),
                   NUMBER(group->depth - 1), TEXT(node_name(heap, group->largest)),
                   NUMBER(!root && !group->parent));
    }
    report_omitted(report, total);
    show_sites(report, heap, "retainer", by_group, &groups);
    free(rows);
    free(groups.of_node);
    free(groups.table);
    free(groups.at);
}
