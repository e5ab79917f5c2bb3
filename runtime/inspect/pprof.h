/* The parts of pprof's profile.proto that Mayfly uses, and the encoding of protocol buffers. The
 * library's writer and the `mayfly` command share it. */
#ifndef MAYFLY_INSPECT_PPROF_H
#define MAYFLY_INSPECT_PPROF_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The numbers of the fields, message by message. Text is an index into the strings, which are
 * numbered in the order that they come; the first is empty. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DROP_FRAMES = 7,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10, /* Mayfly writes it last, so a profile without it was cut short */
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_END,
    MAPPING_OFFSET,
    MAPPING_PATH,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINED,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

/* A field starts with its number, shifted, and one of these. */
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };

/* There is room for a path, or for some hundreds of numbers. */
struct message {
    size_t used;
    unsigned char bytes[8192];
};

static inline void message_put_varint(struct message *message, uint64_t number)
{
    do {
        message->bytes[message->used++] = (unsigned char)(number >> 7 ? number | 0x80 : number);
        number >>= 7;
    } while (number);
}

static inline void message_put_number(struct message *message, unsigned field, uint64_t number)
{
    message_put_varint(message, field << WIRE_BITS | WIRE_NUMBER);
    message_put_varint(message, number);
}

/* A string or an inner message. */
static inline void message_put_bytes(struct message *message, unsigned field, const void *bytes,
                                     size_t count)
{
    message_put_varint(message, field << WIRE_BITS | WIRE_BYTES);
    message_put_varint(message, count);
    memcpy(message->bytes + message->used, bytes, count);
    message->used += count;
}

/* Leaves `inner` empty for its next use. */
static inline void message_put_inner(struct message *message, unsigned field, struct message *inner)
{
    message_put_bytes(message, field, inner->bytes, inner->used);
    inner->used = 0;
}

#endif
