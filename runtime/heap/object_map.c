/* A table of two levels. The directory is resident only where it is used. */
#include "heap/object_map.h"

#include "heap/heap.h"
#include "os/memory.h"

enum { LEAF_GRANULES = 64, STRETCH_BYTES = LEAF_GRANULES * GRANULE };

struct leaf {
    uint32_t numbers[LEAF_GRANULES];
};

static uint32_t *find(const struct object_map *map, size_t object)
{
    size_t stretch = object / STRETCH_BYTES;
    if (stretch >= map->stretches || !map->directory[stretch])
        return NULL;
    struct leaf *leaves = map->leaves.items;
    return &leaves[map->directory[stretch] - 1].numbers[object / GRANULE % LEAF_GRANULES];
}

uint32_t object_map_get(const struct object_map *map, size_t object)
{
    const uint32_t *slot = find(map, object);
    return slot ? *slot : 0;
}

uint32_t *object_map_slot(struct object_map *map, size_t object)
{
    if (!map->directory) {
        size_t stretches = heap_top() / STRETCH_BYTES;
        map->directory = os_map(stretches * sizeof *map->directory);
        map->stretches = map->directory ? stretches : 0;
    }
    size_t stretch = object / STRETCH_BYTES;
    if (stretch < map->stretches && !map->directory[stretch] && map->leaves.count < UINT32_MAX &&
        os_array_push(&map->leaves, sizeof(struct leaf)))
        map->directory[stretch] = (uint32_t)map->leaves.count;
    return find(map, object);
}

void object_map_free(struct object_map *map)
{
    os_unmap(map->directory, map->stretches * sizeof *map->directory);
    os_array_free(&map->leaves);
    *map = (struct object_map){0};
}
