/* A splay tree of records, which every access rewires. An operation inserts one record at a random
 * key and removes the one nearest to another. */
#include "programs.h"

enum { UPDATES = 400000, RECORDS = 100000, FIELDS = 8, STEP_UPDATES = 2 };

struct field {
    struct field *next;
    unsigned char *text;
    size_t size;
};
TYPE(field_type, struct field, next, text);

struct record {
    struct record *child[2];
    struct field *fields;
    uint64_t key;
};
TYPE(record_type, struct record, child, fields);

/* Top-down: returns the new root, which has the key or a neighbour of it. */
static struct record *splay(struct record *root, uint64_t key)
{
    struct record sides = {0}, *last[2] = {&sides, &sides};
    while (key != root->key) {
        int way = key > root->key;
        struct record *next = root->child[way];
        if (next && key != next->key && (key > next->key) == way) {
            STORE(&root->child[way], next->child[!way]);
            STORE(&next->child[!way], root);
            root = next;
            next = root->child[way];
        }
        if (!next)
            break;
        STORE(&last[way]->child[way], root);
        last[way] = root;
        root = next;
    }
    for (int way = 0; way < 2; way++) {
        STORE(&last[way]->child[way], root->child[!way]);
        STORE(&root->child[!way], sides.child[way]);
    }
    return root;
}

static struct record *new_record(struct thread *thread)
{
    struct record *record = NEW(record_type);
    record->key = random_bits(thread);
    STORE(&record->child[0], NULL);
    STORE(&record->child[1], NULL);
    STORE(&record->fields, NULL);
    for (unsigned i = 0; i < FIELDS; i++) {
        struct field *field = NEW(field_type);
        field->size = 16 + random_below(thread, 96);
        STORE(&field->text, new_bytes(field->size, record->key + i));
        STORE(&field->next, record->fields);
        STORE(&record->fields, field);
    }
    return record;
}

static void check_and_drop(struct thread *thread, struct record *record)
{
    check(thread, record->key);
    for (struct field *field = record->fields, *next; field; field = next) {
        next = field->next;
        check_bytes(thread, field->text, field->size);
        FREE(field->text);
        FREE(field);
    }
    FREE(record);
}

static struct record *insert(struct record *root, struct record *record)
{
    if (root) {
        root = splay(root, record->key);
        int way = record->key > root->key;
        STORE(&record->child[way], root->child[way]);
        STORE(&record->child[!way], root);
        STORE(&root->child[way], NULL);
    }
    return record;
}

static struct record *remove_near(struct thread *thread, struct record *root, uint64_t key)
{
    struct record *removed = splay(root, key), *rest = removed->child[1];
    if (removed->child[0]) {
        rest = splay(removed->child[0], UINT64_MAX);
        STORE(&rest->child[1], removed->child[1]);
    }
    check_and_drop(thread, removed);
    return rest;
}

void run_splay(struct thread *thread)
{
    size_t records = live_share(thread, RECORDS), updates = work_share(thread, UPDATES);
    struct record *root = NULL;
    for (size_t i = 0; i < records; i++)
        root = insert(root, new_record(thread));
    start_timing(thread);
    for (size_t i = 0; i < updates; i++) {
        root = insert(root, new_record(thread));
        root = remove_near(thread, root, random_bits(thread));
        end_operation(thread, i, STEP_UPDATES);
    }
    stop_timing(thread);
    while (root)
        root = remove_near(thread, root, 0);
}
