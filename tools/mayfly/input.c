/* Reads the bytes, numbers and names of a snapshot. */
#include "input.h"
#include "snapshot_format.h"
#include "support.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void input_open(struct input *in, FILE *file)
{
    struct stat status;
    *in = (struct input){.file = file, .checksum = SNAPSHOT_CHECKSUM_START};
    progress_stage("reading", fstat(fileno(file), &status) ? 0 : (uint64_t)status.st_size);
}

void input_fail(struct input *in, char *error)
{
    if (in->error)
        free(error);
    else
        in->error = error;
    in->filled = in->at;
}

void input_damaged(struct input *in, const char *what)
{
    input_fail(in, new_text("the snapshot is damaged near byte %" PRIu64 ": %s",
                            in->before + in->at, what));
}

uint64_t input_position(const struct input *in)
{
    return in->before + in->at;
}

uint64_t input_checksum(const struct input *in)
{
    return snapshot_checksum(in->checksum, in->buffer, in->at);
}

bool input_at_end(struct input *in)
{
    if (in->at == in->filled && !in->error) {
        in->checksum = input_checksum(in);
        in->before += in->at;
        in->at = 0;
        in->filled = fread(in->buffer, 1, sizeof in->buffer, in->file);
        if (ferror(in->file))
            input_fail(in, new_text("%s", strerror(errno)));
        progress_show(in->before);
    }
    return in->at == in->filled;
}

unsigned input_byte(struct input *in)
{
    if (in->at < in->filled || !input_at_end(in))
        return in->buffer[in->at++];
    input_fail(in, new_text("the snapshot is cut short after %" PRIu64 " bytes", in->before));
    return 0;
}

uint64_t input_number(struct input *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        unsigned byte = input_byte(in);
        if (shift == 63 && byte > 1) {
            input_damaged(in, "a number has more than 64 bits");
            return 0;
        }
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

uint64_t input_below(struct input *in, uint64_t limit, const char *what)
{
    uint64_t number = input_number(in);
    if (number < limit)
        return number;
    char *problem = new_text("%s is out of range", what);
    input_damaged(in, problem);
    free(problem);
    return 0;
}

/* Valid UTF-8, with none of the controls from U+0080 on that a terminal would obey. */
static bool is_plain_utf8(const unsigned char *bytes, size_t length)
{
    for (size_t i = 1; i < length; i++)
        if (bytes[i - 1] == 0xc2 && bytes[i] < 0xa0)
            return false;
    json_t *string = json_stringn((const char *)bytes, length);
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

char *new_plain_text(const unsigned char *bytes, size_t length)
{
    bool keep_high = is_plain_utf8(bytes, length);
    char *name = new_array(4 * length + 1, 1), *end = name;
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] < ' ' || bytes[i] == 0x7f || (bytes[i] > 0x7f && !keep_high))
            end += sprintf(end, "\\x%02x", bytes[i]);
        else
            *end++ = (char)bytes[i];
    }
    return name;
}

char *input_name(struct input *in)
{
    unsigned char bytes[SNAPSHOT_NAME_BYTES] = {0};
    size_t length = input_below(in, sizeof bytes + 1, "a name's length");
    for (size_t i = 0; i < length; i++)
        bytes[i] = (unsigned char)input_byte(in);
    return new_plain_text(bytes, length);
}
