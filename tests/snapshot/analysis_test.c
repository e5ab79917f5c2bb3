/* Reachability, paths and dominators agree with their definitions on random graphs. */
#include "dominators.h"
#include "exercise.h"
#include "path.h"
#include "synthetic.h"

#include <criterion/criterion.h>

enum { ROOTS = 3, MOST_OBJECTS = 60, NODES = ROOTS + MOST_OBJECTS, GRAPHS = 1500 };

TestSuite(analysis, .timeout = 120);

static uint64_t address_of(uint64_t object)
{
    return 4096 + object * object * 64;
}

/* Mostly short edges make deep trees, where the dominators are hard. */
static void put_edges(struct snapshot_encoder *out, uint64_t from, uint64_t count, bool keyed,
                      uint64_t *seed)
{
    for (uint64_t i = 0, edges = 1 + next_random(seed) % 3; i < edges; i++) {
        uint64_t reach = next_random(seed) % 5 ? 4 : count;
        snapshot_put_edge(out, (struct snapshot_edge){
                                   8 * i, address_of((from + next_random(seed) % reach) % count),
                                   keyed && next_random(seed) % 3 == 0 ? SNAPSHOT_KEYED : 0,
                                   address_of(next_random(seed) % count)});
    }
}

static struct heap random_heap(uint64_t seed, bool keyed)
{
    static struct snapshot_encoder out;
    char *bytes;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);
    uint64_t count = 1 + seed % MOST_OBJECTS;
    begin_in_file(&out, file);
    snapshot_put_type(&out, "t", 0, 0, 0, 0);
    for (uint64_t i = 0, used = 1 + next_random(&seed) % ROOTS; i < ROOTS; i++) {
        snapshot_put_root(&out, next_random(&seed) % SNAPSHOT_ROOT_KINDS, "r", 0, 0);
        if (i < used)
            put_edges(&out, 0, count, false, &seed);
    }
    for (uint64_t i = 0; i < count; i++) {
        snapshot_put_object(&out, address_of(i), 32, 0, SNAPSHOT_WHITE);
        put_edges(&out, i, count, keyed, &seed);
    }
    snapshot_end(&out);
    fclose(file);
    struct heap heap;
    cr_assert(!read_bytes(&heap, bytes, size));
    free(bytes);
    return heap;
}

struct rules {
    uint32_t without;
    bool without_stacks;
    const uint32_t *keys;    /* a keyed edge counts if its key has a distance here */
    const uint32_t *lasting; /* if given, no edge counts that enters these from outside */
};

static bool counts(const struct heap *heap, struct rules rules, uint32_t node, uint32_t edge)
{
    uint32_t target = heap->target[edge];
    if (edge_is(heap, edge, SNAPSHOT_KEYED) && rules.keys[heap_key_of(heap, edge)] == NONE)
        return false;
    if (rules.lasting && rules.lasting[node] == NONE && rules.lasting[target] != NONE)
        return false;
    return target != rules.without;
}

/* Relaxes every edge until nothing changes. */
static void find_distances(const struct heap *heap, struct rules rules, uint32_t *distance)
{
    for (uint32_t node = 0; node < NODES; node++) {
        bool starts = is_root(heap, node) && node != rules.without &&
                      !(rules.without_stacks && is_on_stack(&heap->roots[node]));
        distance[node] = starts ? 0 : NONE;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t node = 0, edge = 0; edge < heap->edge_count; edge++) {
            while (edge >= heap->first_edge[node + 1])
                node++;
            uint32_t *known = &distance[heap->target[edge]];
            if (distance[node] != NONE && distance[node] + 1 < *known &&
                counts(heap, rules, node, edge)) {
                *known = distance[node] + 1;
                changed = true;
            }
        }
    }
}

Test(analysis, the_search_finds_what_is_reachable_by_shortest_paths)
{
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        struct heap heap = random_heap(seed / 2, seed % 2);
        struct search search = search_from_roots(&heap);
        uint32_t distance[NODES] = {0};
        bool right = true;
        find_distances(&heap, (struct rules){NONE, .keys = distance}, distance);
        for (uint32_t node = ROOTS; node < heap.node_count; node++) {
            right &= is_reached(&search, node) == (distance[node] != NONE);
            if (is_reached(&search, node) && !heap.keyed_count)
                right &= distance[search.holder[node]] + 1 == distance[node];
        }
        cr_assert(right, "seed %d", (int)seed);
        search_free(&search);
        heap_free(&heap);
    }
}

static bool dominates(const struct dominators *tree, uint32_t above, uint32_t vertex)
{
    while (vertex > above)
        vertex = tree->dominator[vertex];
    return vertex == above;
}

Test(analysis, a_node_dominates_exactly_what_is_lost_without_it)
{
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        struct heap heap = random_heap(seed / 2, seed % 2);
        struct dominators tree = find_dominators(&heap);
        uint32_t whole[NODES] = {0}, lasting[NODES] = {0}, without[NODES] = {0}, reachable = 0;
        find_distances(&heap, (struct rules){NONE, .keys = whole}, whole);
        find_distances(&heap, (struct rules){NONE, true, whole, NULL}, lasting);
        for (uint32_t node = 0; node < heap.node_count; node++)
            reachable += whole[node] != NONE;
        bool right = tree.count == reachable + 1;
        for (uint32_t above = 1; above < tree.count; above++) {
            find_distances(&heap, (struct rules){tree.node[above], false, whole, lasting}, without);
            for (uint32_t vertex = 1; vertex < tree.count; vertex++)
                right &= dominates(&tree, above, vertex) == (without[tree.node[vertex]] == NONE);
        }
        cr_assert(right, "seed %d", (int)seed);
        dominators_free(&tree);
        heap_free(&heap);
    }
}

Test(analysis, an_address_finds_the_object_that_holds_it)
{
    struct heap heap = random_heap(MOST_OBJECTS - 1, false);
    for (uint32_t i = 0; i < MOST_OBJECTS; i++) {
        cr_assert(heap_find(&heap, address_of(i) - 1) == NONE);
        cr_assert(heap_find(&heap, address_of(i)) == ROOTS + i);
        cr_assert(heap_find(&heap, address_of(i) + 31) == ROOTS + i);
        cr_assert(heap_find(&heap, address_of(i) + 32) == NONE);
    }
    cr_assert(heap_find(&heap, UINT64_MAX) == NONE);
    heap_free(&heap);
}

/* The edge of `node` that is like `edge`, or NONE. */
static uint32_t same_field(const struct heap *heap, uint32_t node, uint32_t edge)
{
    for (uint32_t at = heap->first_edge[node]; at < heap->first_edge[node + 1]; at++)
        if (heap->label[at] == heap->label[edge])
            return at;
    return NONE;
}

/* Relaxes every run along every field until nothing changes. */
static void count_fewest_steps(const struct heap *heap, uint32_t steps[NODES])
{
    for (uint32_t node = 0; node < heap->node_count; node++)
        steps[node] = is_root(heap, node) && !is_on_stack(&heap->roots[node]) ? 0 : NODES;
    for (uint32_t round = 0; round < heap->node_count; round++) {
        for (uint32_t from = 0; from < heap->node_count; from++) {
            for (uint32_t first = heap->first_edge[from]; first < heap->first_edge[from + 1];
                 first++) {
                for (uint32_t edge = first, left = is_root(heap, from) ? 1 : NODES;
                     edge != NONE && left--;) {
                    uint32_t to = heap->target[edge];
                    steps[to] = steps[from] + 1 < steps[to] ? steps[from] + 1 : steps[to];
                    edge = same_field(heap, to, edge);
                }
            }
        }
    }
}

static uint32_t end_of_path(const struct heap *heap, const struct path *path)
{
    uint32_t node = path->steps[0].holder;
    for (const struct step *step = path->steps; step < path->steps + path->count; step++) {
        cr_assert(step->holder == node);
        for (uint32_t i = 0; i < step->times; i++)
            node = heap->target[same_field(heap, node, step->edge)];
    }
    return node;
}

Test(analysis, a_path_leads_to_its_object_and_changes_fields_least_often)
{
    for (uint64_t seed = 0; seed < 120; seed++) {
        struct heap heap = random_heap(seed, false);
        struct search search = search_from_roots(&heap);
        uint32_t fewest[NODES];
        count_fewest_steps(&heap, fewest);
        for (uint32_t object = heap.root_count; object < heap.node_count; object++) {
            if (!is_reached(&search, object))
                continue;
            struct path path = find_path(&heap, &search, object);
            cr_assert(end_of_path(&heap, &path) == object);
            cr_assert(fewest[object] < NODES ? path.count == fewest[object]
                                             : is_on_stack(&heap.roots[path.steps[0].holder]));
            free(path.steps);
        }
        search_free(&search);
        heap_free(&heap);
    }
}
