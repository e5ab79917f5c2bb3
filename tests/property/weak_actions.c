/* A weak reference's shadow is beside it, and that of a map's entry is in its key. */
#include "property/weak_actions.h"

#include "support/nodes.h"

#include <inttypes.h>

enum { REFERENCES = 8 };

static struct reference {
    struct mf_weak *weak;
    struct edge target; /* its pointer is hidden */
    uint64_t audit;     /* the last one that reached the target */
} references[REFERENCES];

static struct mf_weak_map *map;
static _Atomic size_t awaiting_finalizer;

void weak_open(void)
{
    mf_store(&map, mf_weak_map_new());
    if (!map)
        fail("no memory for a weak map");
}

void weak_close(void)
{
    for (size_t i = 0; i < REFERENCES; i++)
        references[i] = (struct reference){0};
    mf_store(&map, NULL);
}

/* A new reference is young and an old one is black, which the collector treats differently. */
static void set_reference(struct reference *reference, const struct edge *held, bool renew)
{
    if (renew || !reference->weak)
        mf_store(&reference->weak, mf_weak_new(held->pointer));
    else
        mf_weak_set(reference->weak, held->pointer);
    reference->target =
        reference->weak ? (struct edge){(char *)hide(held->pointer), held->id} : (struct edge){0};
}

static struct edge read_reference(const struct reference *reference)
{
    char *pointer = reference->weak ? mf_weak_get(reference->weak) : NULL;
    if (pointer && hide(pointer) != (uintptr_t)reference->target.pointer)
        fail("a weak reference changed to %p", (void *)pointer);
    return (struct edge){pointer, pointer ? reference->target.id : 0};
}

static void use_reference(struct player *player, struct edge *held)
{
    struct reference *reference = &references[below(player, REFERENCES)];
    size_t dice = below(player, 8);
    pthread_mutex_lock(lock_of(reference));
    if (dice < 2) {
        set_reference(reference, held, dice);
    } else {
        struct edge found = read_reference(reference);
        for (size_t i = 0; i < HAND; i++)
            if (player->hand[i].id && player->hand[i].id == reference->target.id && !found.id)
                fail("a weak reference lost %" PRIx64 " while reachable", reference->target.id);
        *held = found;
    }
    pthread_mutex_unlock(lock_of(reference));
    follow(*held);
}

static struct edge value_of(const struct object *key)
{
    return (struct edge){mf_weak_map_get(map, key), key->value_id};
}

static void use_map(struct player *player, struct object *key, struct edge *held)
{
    pthread_mutex_lock(lock_of(key));
    struct edge old = value_of(key);
    follow(old);
    if (below(player, 2)) {
        *held = old;
    } else if (!held->id) {
        if (mf_weak_map_remove(map, key) != (old.id != 0))
            fail("mf_weak_map_remove went wrong");
        key->value_id = 0;
    } else if (mf_weak_map_put(map, key, held->pointer) == 0) {
        key->value_id = held->id;
    }
    pthread_mutex_unlock(lock_of(key));
}

/* What the object points to must be whole, though it may have been finalized too. */
static void finalize(void *memory, void *unused)
{
    (void)unused;
    struct object *object = memory;
    if (!is_graph_object(object) || atomic_exchange(&object->fate, FINALIZED) != AWAITS_FINALIZER)
        fail("the finalizer of %p ran twice, or after the sweep", memory);
    pthread_mutex_lock(lock_of(object->edges));
    for (size_t i = 0; i < object->count; i++)
        follow_even_if_finalized(object->edges[i]);
    pthread_mutex_unlock(lock_of(object->edges));
    atomic_fetch_sub(&awaiting_finalizer, 1);
}

static void add_finalizer(struct object *object)
{
    if (atomic_exchange(&object->fate, AWAITS_FINALIZER) == AWAITS_FINALIZER)
        return;
    atomic_fetch_add(&awaiting_finalizer, 1);
    if (mf_on_finalize(object, finalize, NULL))
        fail("no memory for a finalizer");
}

void act_weakly(struct player *player)
{
    struct edge *held = any_in_hand(player);
    struct object *object = follow(*any_in_hand(player));
    size_t dice = below(player, 8);
    if (dice < 3 || !object)
        use_reference(player, held);
    else if (dice < 7)
        use_map(player, object, held);
    else
        add_finalizer(object);
}

void weak_audit_object(struct audit *audit, struct object *object)
{
    for (size_t i = 0; i < REFERENCES; i++)
        if (references[i].target.id == object->id)
            references[i].audit = audit->number;
    audit->finalizable += object->fate == AWAITS_FINALIZER;
    audit->keys += object->value_id != 0;
    if (object->value_id)
        audit_meet(audit, value_of(object));
}

void weak_check_settled(const struct audit *audit)
{
    for (const struct reference *at = references; at < references + REFERENCES; at++)
        if ((read_reference(at).id != 0) != (at->audit == audit->number))
            fail("the weak reference to %" PRIx64 " does not tell whether it lives", at->target.id);
    if (map && mf_weak_map_count(map) != audit->keys)
        fail("the map has %zu entries for %zu live keys", mf_weak_map_count(map), audit->keys);
    if (awaiting_finalizer != audit->finalizable)
        fail("%zu finalizers have yet to run, for %zu live objects", awaiting_finalizer,
             audit->finalizable);
}
