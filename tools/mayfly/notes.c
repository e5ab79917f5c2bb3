/* Each of these records is a name and some numbers. Numbers that are missing count as 0, and those
 * that a later release adds are ignored. */
#include "notes.h"
#include "support.h"

#include <stdlib.h>

struct note {
    char *name; /* NULL once it has been taken over */
    uint64_t numbers[SNAPSHOT_MOST_NUMBERS];
    size_t count;
};

static void add_code(struct heap *heap, struct note *note)
{
    enum { FIRST_DIGIT = 3 };
    unsigned char digits[SNAPSHOT_MOST_NUMBERS];
    size_t length = 0;
    for (; FIRST_DIGIT + length < note->count; length++)
        digits[length] = (unsigned char)note->numbers[FIRST_DIGIT + length];
    MAKE_ROOM(heap->code, heap->code_count);
    heap->code[heap->code_count++] =
        (struct code){note->name, new_plain_text(digits, length), note->numbers[0],
                      note->numbers[1], note->numbers[2]};
    note->name = NULL;
}

/* A return address may be on the line after the call. */
static void add_site(struct heap *heap, const struct note *note)
{
    struct site site = {new_array(note->count, sizeof *site.addresses), note->count};
    for (size_t i = 0; i < site.depth; i++)
        site.addresses[i] = note->numbers[i] - 1;
    MAKE_ROOM(heap->sites, heap->site_count);
    heap->sites[heap->site_count++] = site;
}

static void add_sample(struct heap *heap, struct input *in, const struct note *note)
{
    if (note->numbers[1] >= heap->site_count || note->numbers[2] > UINT32_MAX)
        input_damaged(in, "a sample's site or weight is out of range");
    MAKE_ROOM(heap->samples, heap->sample_count);
    heap->samples[heap->sample_count++] = (struct sample){
        note->numbers[0], NONE, (uint32_t)note->numbers[1], (uint32_t)note->numbers[2]};
}

static void add_thread(struct heap *heap, struct note *note)
{
    MAKE_ROOM(heap->threads, heap->thread_count);
    heap->threads[heap->thread_count++] =
        (struct thread){note->numbers[0],
                        note->name,
                        {note->numbers[1], note->numbers[2], note->numbers[3], NULL, 0}};
    note->name = NULL;
}

static void add_link(struct heap *heap, struct input *in, const struct note *note)
{
    if (!heap->thread_count) {
        input_damaged(in, "a word of a stack comes before any thread");
        return;
    }
    struct stack *stack = &heap->threads[heap->thread_count - 1].stack;
    MAKE_ROOM(stack->links, stack->count);
    stack->links[stack->count++] = (struct stack_link){note->numbers[0], note->numbers[1]};
}

void read_note(struct heap *heap, struct input *in, enum snapshot_note kind)
{
    uint64_t length = input_number(in), start = input_position(in);
    struct note note = {.name = input_name(in)};
    while (input_position(in) - start < length && !in->error) {
        uint64_t number = input_number(in);
        if (note.count < SNAPSHOT_MOST_NUMBERS)
            note.numbers[note.count++] = number;
    }
    if (input_position(in) - start != length)
        input_damaged(in, "a record's length is wrong");
    if (kind == SNAPSHOT_CODE)
        add_code(heap, &note);
    else if (kind == SNAPSHOT_SITE)
        add_site(heap, &note);
    else if (kind == SNAPSHOT_SAMPLE)
        add_sample(heap, in, &note);
    else if (kind == SNAPSHOT_THREAD)
        add_thread(heap, &note);
    else
        add_link(heap, in, &note);
    free(note.name);
}

void link_notes(struct heap *heap, struct input *in)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < heap->sample_count && !in->error; i++) {
        struct sample *sample = &heap->samples[i];
        uint64_t bytes;
        sample->object = heap_find(heap, sample->address);
        if (sample->object == NONE ||
            __builtin_mul_overflow(bytes_of(heap, sample->object), sample->weight, &bytes) ||
            __builtin_add_overflow(total, bytes, &total) || total > INT64_MAX)
            input_fail(in, new_text("the snapshot is damaged: a sample fits no object"));
    }
    for (uint32_t i = 0; i < heap->thread_count; i++) {
        struct stack *stack = &heap->threads[i].stack;
        if (stack->count)
            qsort(stack->links, stack->count, sizeof *stack->links, compare_links);
    }
}
