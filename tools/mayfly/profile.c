/* Copies a profile, and gives each of its locations a function, a file and a line. pprof can find
 * those too, but the one that comes with Go does not see through inlined calls. */
#include "commands.h"
#include "input.h"
#include "pprof.h"
#include "support.h"
#include "symbols.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

struct bytes {
    const unsigned char *at, *end;
};

struct wire_field {
    uint64_t number, value;
    struct bytes inner, whole;
};

struct profile {
    FILE *out;
    bool damaged;
    struct bytes *strings, duration;
    size_t string_count, code_count;
    struct code *code;
    struct symbols *symbols;
    json_t *function_ids; /* by name and file */
    struct message message, inner;
};

static uint64_t read_varint(struct profile *profile, struct bytes *bytes)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
        number |= (uint64_t)(*bytes->at & 0x7f) << shift;
        if (*bytes->at++ < 0x80)
            return number;
    }
    profile->damaged = true;
    return 0;
}

/* Returns false at the end, and after any damage. */
static bool read_field(struct profile *profile, struct bytes *bytes, struct wire_field *field)
{
    if (bytes->at == bytes->end)
        return false;
    *field = (struct wire_field){.whole.at = bytes->at};
    uint64_t key = read_varint(profile, bytes), wire = key % (1 << WIRE_BITS);
    field->number = key >> WIRE_BITS;
    field->value = read_varint(profile, bytes);
    if (wire == WIRE_BYTES && field->value <= (size_t)(bytes->end - bytes->at)) {
        field->inner = (struct bytes){bytes->at, bytes->at + field->value};
        bytes->at = field->inner.end;
    } else if (wire != WIRE_NUMBER) {
        profile->damaged = true;
    }
    field->whole.end = bytes->at;
    return !profile->damaged;
}

static uint64_t number_in(struct profile *profile, struct bytes message, unsigned number)
{
    for (struct wire_field field; read_field(profile, &message, &field);)
        if (field.number == number)
            return field.value;
    return 0;
}

/* Mayfly writes a string before its first use. */
static char *new_string_in(struct profile *profile, struct bytes message, unsigned number)
{
    uint64_t index = number_in(profile, message, number);
    profile->damaged |= index >= profile->string_count;
    struct bytes text = profile->damaged ? (struct bytes){0} : profile->strings[index];
    return new_plain_text(text.at, (size_t)(text.end - text.at));
}

static void read_code(struct profile *profile, struct bytes bytes)
{
    for (struct wire_field field; read_field(profile, &bytes, &field);) {
        if (field.number == PROFILE_STRING) {
            MAKE_ROOM(profile->strings, profile->string_count);
            profile->strings[profile->string_count++] = field.inner;
        } else if (field.number == PROFILE_MAPPING) {
            MAKE_ROOM(profile->code, profile->code_count);
            profile->code[profile->code_count++] =
                (struct code){new_string_in(profile, field.inner, MAPPING_PATH),
                              new_string_in(profile, field.inner, MAPPING_BUILD_ID),
                              number_in(profile, field.inner, MAPPING_START),
                              number_in(profile, field.inner, MAPPING_END),
                              number_in(profile, field.inner, MAPPING_OFFSET)};
        } else if (field.number == PROFILE_DURATION) {
            profile->duration = field.whole;
        }
    }
    profile->damaged |= !profile->duration.at;
}

static void write_bytes(struct profile *profile, unsigned number, const void *bytes, size_t count)
{
    struct message head = {0};
    message_put_varint(&head, number << WIRE_BITS | WIRE_BYTES);
    message_put_varint(&head, count);
    fwrite(head.bytes, 1, head.used, profile->out);
    fwrite(bytes, 1, count, profile->out);
}

static void write_message(struct profile *profile, unsigned number, struct message *message)
{
    write_bytes(profile, number, message->bytes, message->used);
    message->used = 0;
}

static uint64_t write_string(struct profile *profile, const char *text)
{
    write_bytes(profile, PROFILE_STRING, text, strlen(text));
    return profile->string_count++;
}

/* pprof demangles names itself. */
static uint64_t function_id(struct profile *profile, const struct source_frame *frame)
{
    const char *file = frame->file ? frame->file : "";
    const char *function = frame->mangled ? frame->mangled : frame->function;
    char *key = new_text("%s\n%s", function, file);
    uint64_t id = (uint64_t)json_integer_value(json_object_get(profile->function_ids, key));
    if (!id) {
        id = json_object_size(profile->function_ids) + 1;
        json_object_set_new_nocheck(profile->function_ids, key, need(json_integer((json_int_t)id)));
        uint64_t name = write_string(profile, function);
        message_put_number(&profile->inner, FUNCTION_ID, id);
        message_put_number(&profile->inner, FUNCTION_NAME, name);
        message_put_number(&profile->inner, FUNCTION_SYSTEM_NAME, name);
        message_put_number(&profile->inner, FUNCTION_FILE, write_string(profile, file));
        write_message(profile, PROFILE_FUNCTION, &profile->inner);
    }
    free(key);
    return id;
}

/* Starts a message with the first fields of another, all of which are numbers. */
static void copy_numbers(struct profile *profile, struct bytes from, unsigned last)
{
    for (unsigned number = 1; number <= last; number++)
        message_put_number(&profile->message, number, number_in(profile, from, number));
}

static void write_location(struct profile *profile, struct bytes location)
{
    struct source_frame frames[MOST_INLINED];
    size_t depth =
        symbols_find(profile->symbols, number_in(profile, location, LOCATION_ADDRESS), frames);
    /* Without a name, pprof would count all of a stripped module as one function. */
    char *offset = NULL;
    if (!frames->function && frames->module)
        frames->function = offset =
            new_text("%s+%#" PRIx64, basename(frames->module), frames->address);
    copy_numbers(profile, location, LOCATION_ADDRESS);
    for (size_t i = 0; i < depth; i++) {
        if (!frames[i].function || (i + 1 < depth && is_in_mayfly(&frames[i])))
            continue;
        message_put_number(&profile->inner, LINE_FUNCTION, function_id(profile, &frames[i]));
        message_put_number(&profile->inner, LINE_NUMBER, (uint64_t)frames[i].line);
        message_put_inner(&profile->message, LOCATION_LINE, &profile->inner);
    }
    write_message(profile, PROFILE_LOCATION, &profile->message);
    free(offset);
}

/* The flags keep pprof from looking the addresses up again. */
static void write_mapping(struct profile *profile, struct bytes mapping)
{
    copy_numbers(profile, mapping, MAPPING_BUILD_ID);
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINED; flag++)
        message_put_number(&profile->message, flag, true);
    write_message(profile, PROFILE_MAPPING, &profile->message);
}

static void copy_field(struct profile *profile, struct bytes whole)
{
    fwrite(whole.at, 1, (size_t)(whole.end - whole.at), profile->out);
}

/* The locations come late, so that their new strings follow all the old ones. */
static void write_profile(struct profile *profile, struct bytes bytes)
{
    struct wire_field field;
    for (struct bytes rest = bytes; read_field(profile, &rest, &field);) {
        if (field.number == PROFILE_MAPPING)
            write_mapping(profile, field.inner);
        else if (field.number != PROFILE_LOCATION && field.number != PROFILE_FUNCTION &&
                 field.number != PROFILE_DURATION)
            copy_field(profile, field.whole);
    }
    while (read_field(profile, &bytes, &field))
        if (field.number == PROFILE_LOCATION)
            write_location(profile, field.inner);
    copy_field(profile, profile->duration);
}

bool add_lines_to_profile(FILE *out, const unsigned char *bytes, size_t count)
{
    struct profile profile = {.out = out, .function_ids = need(json_object())};
    read_code(&profile, (struct bytes){bytes, bytes + count});
    if (!profile.damaged) {
        profile.symbols = symbols_open(profile.code, profile.code_count);
        write_profile(&profile, (struct bytes){bytes, bytes + count});
        symbols_close(profile.symbols);
    }
    free_code(profile.code, profile.code_count);
    free(profile.strings);
    json_decref(profile.function_ids);
    return !profile.damaged || complain("the profile is damaged or cut short");
}
