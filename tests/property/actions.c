/* The actions. Each holds a lock on the edges that it touches, so that a pointer and its shadow
 * change together; the collector takes none of those locks. */
#include "property/actions.h"

#include "support/nodes.h"

#include <stdlib.h>
#include <string.h>

enum { ROW = 8, LOCKS = 256 };

static struct edge globals[ROW];
static struct edge *range, *pins; /* from malloc; only `range` is registered */
static struct edge *table;
static size_t table_rows;
static pthread_mutex_t locks[LOCKS];

void roots_open(size_t table_edges)
{
    for (size_t i = 0; i < LOCKS; i++)
        pthread_mutex_init(&locks[i], NULL);
    range = calloc(ROW, sizeof *range);
    pins = calloc(ROW, sizeof *pins);
    table_rows = table_edges / ROW + 1;
    mf_store(&table, mf_alloc(table_rows * ROW * sizeof *table));
    if (!range || !pins || !table)
        fail("no memory for the roots");
    mf_add_roots(range, ROW * sizeof *range);
}

void roots_audit(struct audit *audit)
{
    audit_edges(audit, globals, ROW);
    audit_edges(audit, range, ROW);
    audit_edges(audit, pins, ROW);
    audit_edges(audit, table, table_rows * ROW);
}

void roots_close(void)
{
    for (size_t i = 0; i < ROW; i++)
        mf_unpin(pins[i].pointer);
    memset(globals, 0, sizeof globals);
    mf_store(&table, NULL);
    mf_remove_roots(range);
    free(range);
    free(pins);
}

size_t below(struct player *player, size_t bound)
{
    return next_random(&player->random) % bound;
}

struct edge *any_in_hand(struct player *player)
{
    return &player->hand[below(player, HAND)];
}

/* Edges under one lock: those of an object, or a row of roots. */
struct row {
    struct edge *edges;
    size_t count;
};

static struct row any_row(struct player *player)
{
    struct object *object = follow(*any_in_hand(player));
    size_t dice = below(player, 16);
    if (dice < 10 && object && object->count)
        return (struct row){object->edges, object->count};
    if (dice < 14)
        return (struct row){table + below(player, table_rows) * ROW, ROW};
    return (struct row){dice == 14 ? globals : range, ROW};
}

pthread_mutex_t *lock_of(const void *address)
{
    return &locks[((uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % LOCKS];
}

/* ---- Actions on one edge of a locked row and one of the hand ---- */

typedef void action_fn(struct edge *slot, struct edge *held);

static void load(struct edge *slot, struct edge *held)
{
    *held = (struct edge){mf_load(&slot->pointer), slot->id};
}

static void store(struct edge *slot, struct edge *held)
{
    mf_store(&slot->pointer, held->pointer);
    slot->id = held->id;
}

static void assign(struct edge *slot, struct edge *held)
{
    mf_assign(slot, *held);
}

/* These two leave a single pointer to the object, and move it between a stack and the heap. */
static void take(struct edge *slot, struct edge *held)
{
    load(slot, held);
    store(slot, &(struct edge){0});
}

static void exchange(struct edge *slot, struct edge *held)
{
    struct edge old = {mf_exchange(&slot->pointer, held->pointer), slot->id};
    slot->id = held->id;
    *held = old;
}

/* The first try fails unless the slot is empty, and so loads it. */
static void compare_and_swap(struct edge *slot, struct edge *held)
{
    struct edge old = {NULL, slot->id};
    bool swapped = mf_cas(&slot->pointer, &old.pointer, held->pointer);
    if (swapped != !old.id || (!swapped && !mf_cas(&slot->pointer, &old.pointer, held->pointer)))
        fail("mf_cas went wrong");
    slot->id = held->id;
    *held = old;
}

static void swap_pin(struct edge *slot, struct edge *held)
{
    struct edge old = *slot;
    mf_pin(held->pointer);
    *slot = *held;
    mf_unpin(old.pointer);
    *held = old;
}

static void act_on(struct player *player, struct row row, action_fn *action)
{
    struct edge *held = any_in_hand(player);
    struct edge *slot = &row.edges[below(player, row.count)];
    pthread_mutex_lock(lock_of(row.edges));
    follow(*slot);
    action(slot, held);
    pthread_mutex_unlock(lock_of(row.edges));
    follow(*held);
}

/* ---- Actions on many edges ---- */

/* The two may be the same, and then overlap. */
static void copy(struct row to, struct row from, size_t skipped)
{
    pthread_mutex_t *a = lock_of(to.edges), *b = lock_of(from.edges);
    pthread_mutex_lock(a < b ? a : b);
    if (a != b)
        pthread_mutex_lock(a < b ? b : a);
    size_t count = to.count - skipped < from.count ? to.count - skipped : from.count;
    mf_copy(to.edges + skipped, from.edges, count * sizeof(struct edge));
    pthread_mutex_unlock(a);
    if (a != b)
        pthread_mutex_unlock(b);
}

static void copy_some(struct player *player)
{
    struct row to = any_row(player);
    copy(to, any_row(player), below(player, to.count));
}

static void clone_held(struct player *player)
{
    struct edge *held = any_in_hand(player);
    struct object *model = follow(*held);
    struct object *twin = model && model->count ? follow(*held = new_object_like(model)) : NULL;
    if (twin)
        copy((struct row){twin->edges, twin->count}, (struct row){model->edges, model->count}, 0);
}

static int by_id(const void *a, const void *b)
{
    uint64_t first = ((const struct edge *)a)->id, second = ((const struct edge *)b)->id;
    return (first < second) - (first > second);
}

static void sort(struct player *player)
{
    struct row row = any_row(player);
    pthread_mutex_lock(lock_of(row.edges));
    mf_qsort(row.edges, row.count, sizeof *row.edges, by_id);
    pthread_mutex_unlock(lock_of(row.edges));
}

static void point_inside(struct player *player)
{
    struct edge *held = any_in_hand(player);
    struct object *object = follow(*held);
    if (object)
        held->pointer = (char *)object + below(player, object->bytes);
}

void act(struct player *player)
{
    static action_fn *const on_one_edge[] = {load,   load, store,    store,    store,
                                             assign, take, exchange, exchange, compare_and_swap};
    size_t dice = below(player, 100);
    if (dice < 30) {
        struct edge *held = any_in_hand(player);
        *held = new_object(&player->random);
    } else if (dice < 90) {
        action_fn *action = on_one_edge[dice % 10];
        act_on(player, any_row(player), action);
    } else if (dice < 93) {
        act_on(player, (struct row){pins, ROW}, swap_pin);
    } else {
        static void (*const others[])(struct player *) = {
            copy_some, copy_some, clone_held, sort, point_inside, point_inside, point_inside};
        others[dice - 93](player);
    }
}
