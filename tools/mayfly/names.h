/* Puts roots, slots and colours into words, and finds the object that a user's word means. */
#ifndef MAYFLY_TOOL_NAMES_H
#define MAYFLY_TOOL_NAMES_H

#include "heap.h"
#include "search.h"

char *new_root_name(enum snapshot_root_kind kind, const char *name, uint64_t thread,
                    uint64_t address);

/* A root's name, or an object's type. */
const char *node_name(const struct heap *heap, uint32_t node);
const char *colour_name(const struct heap *heap, uint32_t object);

/* Where `holder` keeps the edge: as ".left", "[3].key" or "+24". It may be empty for a root. */
char *new_slot_name(const struct heap *heap, uint32_t holder, uint32_t edge);

/* The field that an edge is in, whichever object or element has it, as a number and as "struct node
 * .left". Each root counts as a field, but all stacks as one. */
#define STACKS_KEY UINT64_MAX
uint64_t field_key(const struct heap *heap, uint32_t holder, uint32_t edge);
char *new_field_title(const struct heap *heap, uint32_t holder, uint32_t edge);

bool is_address(const char *word);
/* The object at an address such as 0x7f00, or a typical one of the type so named. If there is
 * none, it says so and returns NONE. */
uint32_t object_named(const struct heap *heap, const struct search *search, const char *word);

#endif
