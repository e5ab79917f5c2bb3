/* Types that are made at run time. */
#include "heap/heap.h"

#include "os/sanitizers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_NAME_BYTES = sizeof "+18446744073709551615" };

static const struct mf_type *refuse(const char *call, const char *name, const char *why)
{
    os_say("%s: %s: %s", call, name ? name : "(null)", why);
    errno = EINVAL;
    return NULL;
}

/* One allocation holds the type, its fields and their names, which are their offsets. */
static const struct mf_type *make_type(const char *call, struct mf_type shape,
                                       const size_t *offsets, size_t count)
{
    size_t extent = shape.bytes + shape.tail_bytes;
    if (!shape.name || !extent || extent < shape.bytes || extent > PTRDIFF_MAX)
        return refuse(call, shape.name, "a type needs a name and a size");
    if (count && (shape.bytes | shape.tail_bytes) % WORD)
        return refuse(call, shape.name, "a size with pointers in it must be a multiple of 8");
    if (count && !offsets)
        return refuse(call, shape.name, "the offsets are NULL, but their count is not 0");
    for (size_t i = 0; i < count; i++)
        if (offsets[i] % WORD || offsets[i] >= extent)
            return refuse(call, shape.name, "each offset must be a multiple of 8, inside the type");

    struct mf_type *type = calloc(1, sizeof *type + (count + 1) * sizeof(struct mf_field_) +
                                         count * FIELD_NAME_BYTES + strlen(shape.name) + 1);
    if (!type)
        return NULL;
    sanitizers_keep(type);
    struct mf_field_ *fields = (struct mf_field_ *)(type + 1);
    char *text = (char *)(fields + count + 1);
    for (size_t i = 0; i < count; i++, text += FIELD_NAME_BYTES) {
        snprintf(text, FIELD_NAME_BYTES, "+%zu", offsets[i]);
        fields[i] = (struct mf_field_){text, offsets[i], WORD, false};
    }
    *type = shape;
    type->name = memcpy(text, shape.name, strlen(shape.name) + 1);
    type->fields = fields;
    type->alignment = 1;
    return type;
}

const struct mf_type *mf_type_new(const char *name, size_t bytes, const size_t *offsets,
                                  size_t count)
{
    return make_type(__func__, (struct mf_type){.name = name, .bytes = bytes}, offsets, count);
}

const struct mf_type *mf_flex_type_new(const char *name, size_t head_bytes, size_t element_bytes,
                                       const size_t *offsets, size_t count)
{
    if (!element_bytes)
        return refuse(__func__, name, "an element needs a size");
    struct mf_type shape = {
        .name = name, .bytes = head_bytes, .tail_offset = head_bytes, .tail_bytes = element_bytes};
    return make_type(__func__, shape, offsets, count);
}
