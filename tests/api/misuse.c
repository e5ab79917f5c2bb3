/* A call that cannot be right says which call it was, and why. */
#include "support/child.h"
#include "support/nodes.h"

#include <errno.h>

TestSuite(misuse, .timeout = 120);

#define MISUSE(name, status, words, ...)                                                           \
    static int name(void)                                                                          \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        return errno;                                                                              \
    }                                                                                              \
    Test(misuse, name)                                                                             \
    {                                                                                              \
        expect_child(name, status, words);                                                         \
    }

static void *foreign[2];

MISUSE(realloc_of_foreign_memory, ABORTED, "is not a collected object", mf_realloc(foreign, 8))
MISUSE(realloc_of_a_field, ABORTED, "points 8 bytes into an object",
       mf_realloc(&new_node(0)->right, 8))
MISUSE(unpin_without_a_pin, ABORTED, "is not pinned", mf_unpin(new_node(0)))
MISUSE(unpin_once_too_often, ABORTED, "is not pinned", struct node *node = new_node(0);
       mf_pin(node); mf_unpin(node); mf_unpin(node))
MISUSE(roots_at_null, ABORTED, "is not a range of memory", mf_add_roots(NULL, 8))
MISUSE(roots_that_wrap_around, ABORTED, "is not a range of memory", mf_add_roots(foreign, SIZE_MAX))
MISUSE(roots_in_the_heap, ABORTED, "use mf_pin", mf_add_roots(new_node(0), 8))
MISUSE(roots_removed_by_their_middle, ABORTED, "is not the start of a range",
       mf_add_roots(foreign, sizeof foreign);
       mf_remove_roots(foreign + 1))
MISUSE(enable_without_disable, ABORTED, "mf_enable", mf_enable())

struct wrong {
    int number;
    void *pointer;
};
MF_TYPE(wrong_type, struct wrong, number);

struct __attribute__((packed)) packed {
    void *aligned;
    char tag;
    void *skewed;
};
MF_TYPE(skewed_type, struct packed, skewed);
MF_TYPE(packed_type, struct packed, aligned);

struct vector {
    size_t count;
    void *items[];
};
MF_FLEX_TYPE(vector_type, struct vector, items, items[0]);
MF_FLEX_TYPE(second_item_type, struct vector, items, items[1]);

MISUSE(a_field_that_is_no_pointer, ABORTED, "field number of struct wrong", mf_new(&wrong_type))
MISUSE(a_misaligned_field, ABORTED, "field skewed of struct packed", mf_new(&skewed_type))
MISUSE(an_array_of_packed_structs, ABORTED, "is packed", mf_new_array(&packed_type, 2))
MISUSE(an_array_of_flexible_structs, ABORTED, "use mf_new_flex", mf_new_array(&vector_type, 2))
MISUSE(a_tail_on_a_plain_struct, ABORTED, "MF_FLEX_TYPE", mf_new_flex(&node_type, 2))
MISUSE(a_field_past_the_first_element, ABORTED, "items[1]", mf_new_flex(&second_item_type, 2))

MISUSE(a_type_with_no_size, EINVAL, "mf_type_new: empty: ", mf_type_new("empty", 0, NULL, 0))
MISUSE(a_type_with_no_name, EINVAL, "needs a name", mf_type_new(NULL, 8, NULL, 0))
MISUSE(an_offset_outside_its_type, EINVAL, "each offset", mf_type_new("t", 8, &(size_t){8}, 1))
MISUSE(a_misaligned_offset, EINVAL, "each offset", mf_type_new("t", 16, &(size_t){4}, 1))
MISUSE(an_empty_element, EINVAL, "an element needs a size", mf_flex_type_new("t", 8, 0, NULL, 0))
