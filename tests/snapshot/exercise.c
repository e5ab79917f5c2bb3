/* Runs the reader and every command on untrusted bytes. */
#include "exercise.h"
#include "commands.h"
#include "reader.h"
#include "support.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

enum { COMMANDS = 6 };

char *read_bytes(struct heap *heap, const void *bytes, size_t count)
{
    FILE *file = need(fmemopen((void *)bytes, count, "rb"));
    char *error = heap_read(heap, file);
    fclose(file);
    return error;
}

void reseal(unsigned char *bytes, size_t count)
{
    if (count < SNAPSHOT_CHECKSUM_BYTES)
        return;
    size_t end = count - SNAPSHOT_CHECKSUM_BYTES;
    uint64_t sum = snapshot_checksum(SNAPSHOT_CHECKSUM_START, bytes, end);
    for (; end < count; sum >>= 8)
        bytes[end++] = (unsigned char)sum;
}

static void run_command(struct report *report, const struct heap *heap, int command,
                        const char *object)
{
    if (command == 0) {
        show_types(report, heap);
    } else if (command == 1) {
        show_garbage(report, heap);
    } else if (command == 2) {
        show_retainers(report, heap, 4);
    } else if (command == 3 && object) {
        show_why(report, heap, object);
        if (!report->json)
            show_why(report, heap, type_of(heap, heap->root_count)->name);
    } else if (command == 4) {
        show_graph(report, heap, object);
    } else {
        struct diff *diff = diff_new();
        diff_add(diff, heap, AFTER);
        show_diff(report, diff);
        diff_free(diff);
    }
}

static void check_command(const struct heap *heap, int command, const char *object, bool json)
{
    char *text;
    size_t length;
    struct report report = {.out = need(open_memstream(&text, &length)), .json = json, .limit = 9};
    run_command(&report, heap, command, object);
    report_end(&report);
    fclose(report.out);
    json_t *parsed = json ? json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL) : json_null();
    if (!parsed)
        abort();
    json_decref(parsed);
    free(text);
}

bool exercise(const void *bytes, size_t count)
{
    struct heap heap;
    char *error = read_bytes(&heap, bytes, count), *object = NULL;
    if (error) {
        free(error);
        return false;
    }
    if (object_count(&heap))
        object =
            new_text("0x%" PRIx64, heap.address[heap.root_count + count % object_count(&heap)]);
    for (int i = 0; i < 2 * COMMANDS; i++)
        check_command(&heap, i / 2, object, i % 2);
    free(object);
    heap_free(&heap);
    return true;
}
