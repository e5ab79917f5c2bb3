/* Writes the sampled sites in pprof's format. The file has addresses and the modules that they are
 * in; pprof or the `mayfly` command finds the names and lines. */
#include "heap/table.h"
#include "inspect/dump.h"
#include "inspect/pprof.h"
#include "inspect/reach.h"
#include "inspect/samples.h"
#include "os/memory.h"
#include "os/modules.h"
#include "os/proc.h"

#include <errno.h>
#include <time.h>

/* Mapped in one piece with `alive`, so that the caller needs little stack. */
struct writer {
    const struct dump *dump;
    int error;
    uint64_t strings, mappings;
    struct total *alive;         /* for each site */
    struct table frames;         /* its keys are those that have no location yet */
    struct os_range own_code[2]; /* of Mayfly's libraries */
    struct message profile, inner;
};

/* Makes room for the largest field. */
static void flush(struct writer *writer)
{
    if (!writer->error)
        writer->error =
            os_output_append(&writer->dump->file, writer->profile.bytes, writer->profile.used);
    writer->profile.used = 0;
}

static void put_inner(struct writer *writer, unsigned field)
{
    if (writer->profile.used > sizeof writer->profile.bytes / 2)
        flush(writer);
    message_put_inner(&writer->profile, field, &writer->inner);
}

static uint64_t put_string(struct writer *writer, const char *text)
{
    flush(writer);
    message_put_bytes(&writer->profile, PROFILE_STRING, text, strnlen(text, OS_PATH_BYTES));
    return writer->strings++;
}

static void put_value_type(struct writer *writer, unsigned field, const char *type,
                           const char *unit)
{
    message_put_number(&writer->inner, VALUE_TYPE, put_string(writer, type));
    message_put_number(&writer->inner, VALUE_UNIT, put_string(writer, unit));
    put_inner(writer, field);
}

/* pprof shows the last type unless it is asked for another. */
static void put_header(struct writer *writer)
{
    static const char *const types[] = {"alloc_objects",  "alloc_space",   "survived_objects",
                                        "survived_space", "inuse_objects", "inuse_space"};
    put_string(writer, "");
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        put_value_type(writer, PROFILE_SAMPLE_TYPE, types[i], i % 2 ? "bytes" : "count");
    put_value_type(writer, PROFILE_PERIOD_TYPE, "space", "bytes");
    message_put_number(&writer->profile, PROFILE_DROP_FRAMES, put_string(writer, "(mf|GC)_.*"));
    message_put_number(&writer->profile, PROFILE_PERIOD, atomic_load(&sampling.period));
    message_put_number(&writer->profile, PROFILE_TIME, (uint64_t)time(NULL) * SECOND);
}

static void note_frame(struct writer *writer, uintptr_t frame)
{
    if (!table_find(&writer->frames, frame) && !table_add(&writer->frames, frame, 0))
        writer->error = ENOMEM;
}

static void note_own_code(const struct os_code *code, void *context)
{
    static const char *const libraries[] = {"/libmayfly.so", "/libgc.so"};
    struct writer *writer = context;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (strstr(code->path, libraries[i]))
            writer->own_code[i] = (struct os_range){code->start, code->end - code->start};
}

static size_t first_frame_of_program(const struct writer *writer, const struct os_backtrace *calls)
{
    const struct os_range *own = writer->own_code;
    size_t first = 0;
    while (first + 1 < calls->depth && (calls->frames[first] - own[0].start < own[0].bytes ||
                                        calls->frames[first] - own[1].start < own[1].bytes))
        first++;
    return first;
}

/* A frame's return address serves as the id of its location. */
static void put_site(struct writer *writer, const struct site *site, struct total alive)
{
    for (size_t i = first_frame_of_program(writer, &site->calls); i < site->calls.depth; i++) {
        message_put_number(&writer->inner, SAMPLE_LOCATION, site->calls.frames[i]);
        note_frame(writer, site->calls.frames[i]);
    }
    const struct total totals[] = {site->allocated, site->survived, alive};
    for (size_t i = 0; i < sizeof totals / sizeof *totals; i++) {
        message_put_number(&writer->inner, SAMPLE_VALUE, totals[i].objects);
        message_put_number(&writer->inner, SAMPLE_VALUE, totals[i].bytes);
    }
    put_inner(writer, PROFILE_SAMPLE);
}

static void put_locations(struct writer *writer, uint64_t mapping, uintptr_t start, uintptr_t end)
{
    for (size_t number = 1; number <= writer->frames.entries.count; number++) {
        struct table_entry *frame = table_numbered(&writer->frames, number);
        if (!frame->in_use || frame->key <= start || frame->key > end)
            continue;
        message_put_number(&writer->inner, LOCATION_ID, frame->key);
        message_put_number(&writer->inner, LOCATION_MAPPING, mapping);
        message_put_number(&writer->inner, LOCATION_ADDRESS, frame->key - 1);
        put_inner(writer, PROFILE_LOCATION);
        table_remove(&writer->frames, frame);
    }
}

static void put_mapping(const struct os_code *code, void *context)
{
    struct writer *writer = context;
    message_put_number(&writer->inner, MAPPING_ID, ++writer->mappings);
    message_put_number(&writer->inner, MAPPING_START, code->start);
    message_put_number(&writer->inner, MAPPING_END, code->end);
    message_put_number(&writer->inner, MAPPING_OFFSET, code->offset);
    message_put_number(&writer->inner, MAPPING_PATH, put_string(writer, code->path));
    message_put_number(&writer->inner, MAPPING_BUILD_ID, put_string(writer, code->build_id));
    put_inner(writer, PROFILE_MAPPING);
    put_locations(writer, writer->mappings, code->start, code->end);
}

/* A search, unlike the colours, also tells young objects and old garbage apart from what is
 * alive. */
static bool add_up_alive(struct writer *writer, const struct samples *samples)
{
    struct reach reach;
    bool searched = reach_search(&reach, world_visit_roots);
    for (size_t i = 0; searched && i < samples->count; i++)
        if (reach_has(&reach, samples->at[i].object))
            total_add(&writer->alive[samples->at[i].site], &samples->at[i]);
    reach_free(&reach);
    return searched;
}

static int put_profile(struct writer *writer, const struct samples *samples)
{
    if (!add_up_alive(writer, samples))
        return ENOMEM;
    put_header(writer);
    os_visit_code(note_own_code, writer);
    for (size_t i = 0; i < samples->site_count; i++)
        put_site(writer, &samples->sites[i], writer->alive[i]);
    os_visit_code(put_mapping, writer);
    put_locations(writer, 0, 0, UINTPTR_MAX); /* code that was unloaded, or made at run time */
    message_put_number(&writer->profile, PROFILE_DURATION, os_now() - samples->started);
    flush(writer);
    return writer->error;
}

int write_profile(const struct dump *dump)
{
    struct samples samples = samples_all();
    size_t bytes = sizeof(struct writer) + samples.site_count * sizeof(struct total);
    struct writer *writer = os_map(bytes);
    if (!writer)
        return ENOMEM;
    writer->dump = dump;
    writer->alive = (struct total *)(writer + 1);
    int error = put_profile(writer, &samples);
    table_free(&writer->frames);
    os_unmap(writer, bytes);
    return error;
}
