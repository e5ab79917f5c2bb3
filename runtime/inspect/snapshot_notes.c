/* Writes the code's mappings, the sites and samples, and the links between stack frames. */
#include "inspect/snapshot_notes.h"

#include "collector/thread_roots.h"
#include "inspect/samples.h"
#include "inspect/world.h"
#include "os/memory.h"
#include "os/output.h"
#include "os/proc.h"
#include "threads/stop.h"

enum { MOST_MODULES = 4096, LARGEST_FRAME = 1 << 20 };

struct notes {
    struct snapshot_encoder *out;
    struct os_stack stack; /* of the thread being written, which may also be on a sigaltstack */
    size_t modules;
    struct {
        uintptr_t start, end;
    } code[MOST_MODULES];
};

static void put_code(const struct os_code *code, void *context)
{
    struct notes *notes = context;
    uint64_t numbers[SNAPSHOT_MOST_NUMBERS] = {code->start, code->end, code->offset};
    size_t count = 3;
    for (const char *digit = code->build_id; *digit; digit++)
        numbers[count++] = (unsigned char)*digit;
    snapshot_put_note(notes->out, SNAPSHOT_CODE, code->path, numbers, count);
    if (notes->modules < MOST_MODULES) {
        notes->code[notes->modules].start = code->start;
        notes->code[notes->modules++].end = code->end;
    }
}

static void put_samples(struct snapshot_encoder *out)
{
    struct samples samples = samples_all();
    for (size_t i = 0; i < samples.site_count; i++)
        snapshot_put_note(out, SNAPSHOT_SITE, "", samples.sites[i].calls.frames,
                          samples.sites[i].calls.depth);
    for (size_t i = 0; i < samples.count; i++) {
        const struct sample *sample = &samples.at[i];
        uintptr_t address = (uintptr_t)heap.base + sample->object;
        if (world_object_of(address) == sample->object)
            snapshot_put_note(out, SNAPSHOT_SAMPLE, "",
                              (uint64_t[]){address, sample->site, sample->weight}, 3);
    }
}

static bool is_code(const struct notes *notes, uintptr_t word)
{
    for (size_t i = 0; i < notes->modules; i++)
        if (word >= notes->code[i].start && word < notes->code[i].end)
            return true;
    return false;
}

/* An unwinder needs only the words that point to code or into the stack itself, so the program's
 * data stays out of the file. */
UNSANITIZED static void put_links(const char *start, const char *end, void *context)
{
    const struct notes *notes = context;
    for (uintptr_t at = round_up((uintptr_t)start, WORD); at + WORD <= (uintptr_t)end; at += WORD) {
        uintptr_t word = *(const volatile mf_word_ *)at;
        bool in_stack =
            (word > at && word < (uintptr_t)end) ||
            (word >= (uintptr_t)notes->stack.low && word < (uintptr_t)notes->stack.high);
        if (word && (in_stack || is_code(notes, word)))
            snapshot_put_note(notes->out, SNAPSHOT_LINK, "", (uint64_t[]){at, word}, 2);
    }
}

static void ignore(const char *start, const char *end, void *context)
{
    (void)start, (void)end, (void)context;
}

static void put_thread(struct notes *notes, struct os_thread *owner, int process)
{
    char name[OS_THREAD_NAME_BYTES];
    os_name_of_thread(name, process, os_thread_id(owner));
    struct frame_note note = thread_of(owner)->frame_note;
    uint64_t numbers[] = {(uint64_t)os_thread_id(owner), (uintptr_t)note.frame + 2 * WORD,
                          note.return_address, ~note.not_frame_pointer};
    /* A signal handler may have noted another frame meanwhile, and the register may hold data. */
    size_t count = note.frame != thread_of(owner)->stack_pointer ? 1
                   : numbers[3] - numbers[1] >= LARGEST_FRAME    ? 3
                                                                 : 4;
    snapshot_put_note(notes->out, SNAPSHOT_THREAD, name, numbers, count);
    notes->stack = os_thread_stack(owner);
    thread_visit_roots(owner, put_links, ignore, notes);
}

void snapshot_put_notes(struct snapshot_encoder *out, int process)
{
    struct notes *notes = os_map(sizeof *notes);
    if (!notes)
        return;
    notes->out = out;
    os_visit_code(put_code, notes);
    put_samples(out);
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        put_thread(notes, owner, process);
    os_unmap(notes, sizeof *notes);
}
