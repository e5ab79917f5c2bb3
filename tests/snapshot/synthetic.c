/* Snapshots of made-up heaps. */
#include "synthetic.h"

#include <errno.h>
#include <string.h>

#define BASE UINT64_C(0x7f0000000000)

enum { NODE_BYTES = 32, NODE = 0, ANY = 1 };

uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 32;
}

static int write_to_file(void *file, const void *bytes, size_t count)
{
    return fwrite(bytes, 1, count, file) == count ? 0 : errno;
}

void begin_in_file(struct snapshot_encoder *out, FILE *file)
{
    snapshot_begin(out, write_to_file, file);
}

static uint64_t node_at(uint64_t index)
{
    return BASE + index * NODE_BYTES;
}

static void point(struct snapshot_encoder *out, uint64_t offset, uint64_t index, unsigned flags)
{
    snapshot_put_edge(out, (struct snapshot_edge){offset, node_at(index), flags, 0});
}

static void put_common_types(struct snapshot_encoder *out)
{
    snapshot_put_type(out, "struct node", 24, 0, 0, 2);
    snapshot_put_field(out, "left", 0, 8);
    snapshot_put_field(out, "right", 8, 8);
    snapshot_put_type(out, "mf_alloc", 0, 0, 0, 0);
}

static void put_node(struct snapshot_encoder *out, uint64_t index, enum snapshot_colour colour)
{
    snapshot_put_object(out, node_at(index), NODE_BYTES, NODE, colour);
}

static void put_sample_roots(struct snapshot_encoder *out)
{
    snapshot_put_root(out, SNAPSHOT_STACK, "", 42, 0x7ffc0000);
    point(out, 64, 10, SNAPSHOT_CONSERVATIVE);
    point(out, 16, 5, SNAPSHOT_CONSERVATIVE | SNAPSHOT_INTERIOR);
    snapshot_put_root(out, SNAPSHOT_GLOBAL, "table", 0, 0x404000);
    point(out, 0, 10, SNAPSHOT_CONSERVATIVE);
    snapshot_put_root(out, SNAPSHOT_PIN, "", 0, 0);
    point(out, 0, 20, 0);
}

void put_sample(struct snapshot_encoder *out)
{
    put_common_types(out);
    uint64_t table = snapshot_put_type(out, "struct table", 8, 8, 16, 1);
    snapshot_put_field(out, "slots[0].value", 16, 8);
    put_sample_roots(out);
    for (uint64_t i = 0; i < 3; i++) {
        put_node(out, i, i < 2 ? SNAPSHOT_BLACK : SNAPSHOT_GREY);
        point(out, 8, i + 1, 0);
    }
    put_node(out, 3, SNAPSHOT_WHITE);
    snapshot_put_object(out, node_at(5), 16, ANY, SNAPSHOT_WHITE);
    point(out, 8, 30, SNAPSHOT_CONSERVATIVE);
    put_node(out, 6, SNAPSHOT_WHITE); /* a cycle of garbage */
    point(out, 0, 7, 0);
    put_node(out, 7, SNAPSHOT_WHITE);
    point(out, 0, 6, 0);
    snapshot_put_object(out, node_at(10), 64, table, SNAPSHOT_BLACK);
    point(out, 48, 0, 0);
    point(out, 16, 12, 0); /* black to white */
    put_node(out, 12, SNAPSHOT_WHITE);

    uint64_t map = snapshot_put_type(out, "weak map", 0, 0, 0, 0);
    snapshot_put_object(out, node_at(20), 32, map, SNAPSHOT_GREY);
    snapshot_put_edge(out, (struct snapshot_edge){0, node_at(21), SNAPSHOT_KEYED, node_at(3)});
    snapshot_put_edge(out, (struct snapshot_edge){0, node_at(22), SNAPSHOT_KEYED, node_at(6)});
    put_node(out, 21, SNAPSHOT_WHITE);
    put_node(out, 22, SNAPSHOT_WHITE);
    uint64_t odd = snapshot_put_type(out, "\"];x->y \\N &lt; <é>\n", 0, 0, 0, 0);
    snapshot_put_object(out, node_at(30), 4096, odd, SNAPSHOT_WHITE);
    uint64_t not_text = snapshot_put_type(out, "\xff\033[2J", 0, 0, 0, 0);
    snapshot_put_object(out, node_at(200), 16, not_text, SNAPSHOT_WHITE);
}

enum shape_kind { LIST, WIDE, INDEXED, TREE, RANDOM, STALE, SHAPES };

static void put_links(struct snapshot_encoder *out, enum shape_kind shape, uint64_t i,
                      uint64_t count, uint64_t *seed)
{
    uint64_t left = count, right = count;
    if (shape == LIST || shape == STALE) {
        left = i - 1;
        right = i + 1;
    } else if (shape == INDEXED && i % 2 == 0) {
        left = i + 1;
        right = i + 2;
    } else if (shape == TREE) {
        left = 2 * i + 1;
        right = 2 * i + 2;
    } else if (shape == RANDOM) {
        left = next_random(seed) % count;
        right = next_random(seed) % count;
    }
    if (left < count)
        point(out, 0, left, 0);
    if (right < count)
        point(out, 8, right, 0);
}

/* It holds every `stride`th node, scattered as a hash table's entries are. */
static void put_array(struct snapshot_encoder *out, uint64_t count, uint64_t stride)
{
    const uint64_t prime = 2654435761;
    uint64_t slots = count / stride;
    snapshot_put_object(out, node_at(count), (slots / 2 + 1) * 16, ANY, SNAPSHOT_BLACK);
    for (uint64_t i = 0; i < slots; i++)
        point(out, 8 * i, i * prime % slots * stride + stride - 1, SNAPSHOT_CONSERVATIVE);
}

bool put_shape(struct snapshot_encoder *out, const char *name, uint64_t objects)
{
    static const char *const names[SHAPES] = {"list", "wide", "indexed", "tree", "random", "stale"};
    enum shape_kind shape = 0;
    while (shape < SHAPES && strcmp(names[shape], name) != 0)
        shape++;
    if (shape == SHAPES || objects < 2)
        return false;

    bool has_array = shape == WIDE || shape == INDEXED;
    uint64_t count = objects - has_array, seed = 1;
    put_common_types(out);
    snapshot_put_root(out, SNAPSHOT_GLOBAL, name, 0, 0x404000);
    if (shape != WIDE)
        point(out, 0, 0, SNAPSHOT_CONSERVATIVE);
    if (has_array)
        point(out, 8, count, SNAPSHOT_CONSERVATIVE);
    if (shape == STALE) {
        snapshot_put_root(out, SNAPSHOT_STACK, "", 42, 0x7ffc0000);
        point(out, 0, count - 1, SNAPSHOT_CONSERVATIVE);
    }
    for (uint64_t i = 0; i < count; i++) {
        put_node(out, i, SNAPSHOT_BLACK);
        put_links(out, shape, i, count, &seed);
    }
    if (has_array)
        put_array(out, count, shape == WIDE ? 1 : 2);
    return true;
}
