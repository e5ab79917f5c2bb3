/* The numbers in a heap snapshot, shared by its writer and its readers. docs/snapshot-format.md
 * gives the grammar. Files outlive releases, so no number here may change its meaning. */
#ifndef MAYFLY_INSPECT_SNAPSHOT_FORMAT_H
#define MAYFLY_INSPECT_SNAPSHOT_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#define SNAPSHOT_MAGIC "\x89MAYFLY\n"

enum {
    SNAPSHOT_VERSION = 1,
    SNAPSHOT_MAGIC_BYTES = 8,
    SNAPSHOT_CHECKSUM_BYTES = 8,
    SNAPSHOT_NAME_BYTES = 4096,
    SNAPSHOT_GRANULE = 16,
    SNAPSHOT_ADDRESS_BITS = 57,
};

enum snapshot_tag {
    SNAPSHOT_TYPE = 1,
    SNAPSHOT_ROOT = 2,
    SNAPSHOT_END = 3,
    SNAPSHOT_FIRST_OPTIONAL = 0x40, /* up to 0x7f: a length, then bytes that a reader may skip */
    SNAPSHOT_OBJECT = 0x80,         /* plus a colour and the two flags below */
    SNAPSHOT_AFTER_GAP = 0x04,
    SNAPSHOT_NEW_SHAPE = 0x08,
};

/* Each of these optional records is a name and some numbers. */
enum snapshot_note {
    SNAPSHOT_CODE = SNAPSHOT_FIRST_OPTIONAL, /* path; start, end, offset, the build id's digits */
    SNAPSHOT_SITE,                           /* return addresses, innermost first */
    SNAPSHOT_SAMPLE,                         /* an object's address, its site, its weight */
    SNAPSHOT_THREAD, /* name; id, stack pointer, return address, frame pointer */
    SNAPSHOT_LINK,   /* the address and value of a word in its stack */
    SNAPSHOT_END_OF_NOTES,
    SNAPSHOT_MOST_NUMBERS = 128,
};

enum snapshot_colour { SNAPSHOT_WHITE, SNAPSHOT_GREY, SNAPSHOT_BLACK, SNAPSHOT_COLOUR_MASK };

/* In the order in which they explain an object best. */
enum snapshot_root_kind {
    SNAPSHOT_GLOBAL,
    SNAPSHOT_PIN,
    SNAPSHOT_RANGE,
    SNAPSHOT_THREAD_LOCAL,
    SNAPSHOT_STACK,
    SNAPSHOT_REGISTERS,
    SNAPSHOT_RUNTIME,
    SNAPSHOT_ROOT_KINDS
};

enum snapshot_edge_flag {
    SNAPSHOT_CONSERVATIVE = 1, /* the word may only look like a pointer */
    SNAPSHOT_INTERIOR = 2,     /* it is not the address of the target's first byte */
    SNAPSHOT_KEYED = 4,        /* it holds only while another object, the key, is alive */
    SNAPSHOT_FLAG_BITS = 3,
};

#define SNAPSHOT_CHECKSUM_START UINT64_C(0xcbf29ce484222325)

/* 64-bit FNV-1a. */
static inline uint64_t snapshot_checksum(uint64_t sum, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    return sum;
}

#endif
