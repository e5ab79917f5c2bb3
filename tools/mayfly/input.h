/* Reads the bytes, numbers and names of a snapshot, trusting none of them. After the first error
 * every read gives zero, so a caller need only check between records. */
#ifndef MAYFLY_TOOL_INPUT_H
#define MAYFLY_TOOL_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct input {
    FILE *file;
    char *error;       /* the first; the owner frees it */
    uint64_t before;   /* the number of bytes that came before the buffer's */
    uint64_t checksum; /* of those */
    size_t at, filled;
    unsigned char buffer[1 << 16];
};

void input_open(struct input *in, FILE *file);
bool input_at_end(struct input *in);
unsigned input_byte(struct input *in);
uint64_t input_number(struct input *in);
/* A number below `limit`. `what` names it in the error. */
uint64_t input_below(struct input *in, uint64_t limit, const char *what);
/* A new string, with `\xNN` for each byte that is not text. */
char *new_plain_text(const unsigned char *bytes, size_t length);
/* Likewise. */
char *input_name(struct input *in);
uint64_t input_position(const struct input *in);
/* Of everything read so far. */
uint64_t input_checksum(const struct input *in);

/* Takes over the string. */
void input_fail(struct input *in, char *error);
void input_damaged(struct input *in, const char *what);

#endif
