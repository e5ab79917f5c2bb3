/* Strings and buffers from 16 bytes to 256 KiB, most of them short. An operation appends pieces to
 * a buffer that doubles as it fills, and copies the result out; one result in four replaces an
 * older one in a table. */
#include "programs.h"

enum { STRINGS = 2000000, KEPT_STRINGS = 40000, KEEP_EVERY = 4, OCTAVES = 14, STEP_STRINGS = 4 };

struct string {
    unsigned char *bytes;
    size_t size, capacity;
};
TYPE(string_type, struct string, bytes);

static struct string *new_string(size_t capacity)
{
    struct string *string = NEW(string_type);
    string->size = 0;
    string->capacity = capacity;
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): no string is empty */
    STORE(&string->bytes, NEW_DATA(capacity));
    return string;
}

static void append(struct string *string, const unsigned char *bytes, size_t size)
{
    if (string->size + size > string->capacity) {
        while (string->size + size > string->capacity)
            string->capacity *= 2;
        STORE(&string->bytes, RESIZE(string->bytes, string->size, string->capacity));
    }
    memcpy(string->bytes + string->size, bytes, size);
    string->size += size;
}

static void check_and_drop(struct thread *thread, struct string *string)
{
    check_bytes(thread, string->bytes, string->size);
    FREE(string->bytes);
    FREE(string);
}

/* The least of three draws, so that each octave is rarer than the one below. */
static size_t random_size(struct thread *thread)
{
    size_t octave = OCTAVES;
    for (int draw = 0; draw < 3; draw++) {
        size_t drawn = random_below(thread, OCTAVES);
        octave = drawn < octave ? drawn : octave;
    }
    return ((size_t)16 << octave) + random_below(thread, (size_t)16 << octave);
}

static struct string *compose(struct thread *thread)
{
    struct string *buffer = new_string(32);
    size_t size = random_size(thread);
    for (size_t left = size, piece; left; left -= piece) {
        piece = 1 + random_below(thread, MAX_TEXT);
        piece = piece < left ? piece : left;
        append(buffer, source_text + left % 256, piece);
    }
    struct string *result = new_string(size);
    append(result, buffer->bytes, buffer->size);
    check_and_drop(thread, buffer);
    return result;
}

void run_strings(struct thread *thread)
{
    size_t kept = live_share(thread, KEPT_STRINGS), strings = work_share(thread, STRINGS);
    struct string **table = NEW_POINTERS(kept);
    for (size_t i = 0; i < kept; i++)
        STORE(&table[i], compose(thread));
    start_timing(thread);
    for (size_t i = 0; i < strings; i++) {
        struct string *string = compose(thread), *dropped = string;
        if (i % KEEP_EVERY == 0) {
            struct string **slot = &table[random_below(thread, kept)];
            dropped = *slot;
            STORE(slot, string);
        }
        check_and_drop(thread, dropped);
        end_operation(thread, i, STEP_STRINGS);
    }
    stop_timing(thread);
    for (size_t i = 0; i < kept; i++)
        check_and_drop(thread, table[i]);
    FREE(table);
}
