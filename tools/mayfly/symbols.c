/* Loads modules into libdwfl, and asks it. */
#include "symbols.h"
#include "demangle.h"
#include "extents.h"
#include "input.h"
#include "support.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct module {
    const struct code *code;
    Dwfl_Module *loaded;
    uint64_t bias;
    struct extents symbols, units;
    const char *problem; /* why it is not loaded, until the user has been told */
};

struct symbols {
    Dwfl *session;
    struct module *modules;
    size_t count;
    struct code whole_file; /* for symbols_open_file */
    bool attached;
    const struct stack *stack; /* the one being unwound */
};

static const char *first_directory;

void symbols_look_in(const char *directory)
{
    first_directory = directory;
}

void free_code(struct code *code, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(code[i].path);
        free(code[i].build_id);
    }
    free(code);
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* ---- Loading ---- */

/* The path may come from a damaged file, and name a pipe or a device. */
static int open_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;
}

static int open_named(const char *path)
{
    char *nearer = first_directory ? new_text("%s/%s", first_directory, basename(path)) : NULL;
    int file = nearer ? open_regular(nearer) : -1;
    free(nearer);
    return file >= 0 ? file : open_regular(path);
}

/* Undoes the escapes of new_plain_text, and the kernel's for a newline. */
static char *new_unescaped(const char *text)
{
    char *bytes = new_array(strlen(text) + 1, 1);
    for (char *end = bytes; *text; end++) {
        bool is_hex = starts_with(text, "\\x") && strspn(text + 2, "0123456789abcdef") >= 2;
        bool is_newline = starts_with(text, "\\012");
        *end = *text;
        if (is_hex)
            *end = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
        else if (is_newline)
            *end = '\n';
        text += is_hex || is_newline ? 4 : 1;
    }
    return bytes;
}

/* The kernel marks a file that was replaced while it ran. A build id will tell whether what has its
 * name now is the same. */
static int open_module(const struct code *code)
{
    char *path = new_unescaped(code->path), *mark = strrchr(path, ' ');
    if (*code->build_id && mark && strcmp(mark, " (deleted)") == 0)
        *mark = '\0';
    int file = open_named(path);
    free(path);
    return file >= 0 ? file : open_named(code->path);
}

static uint64_t bias_of(int file, const struct code *code)
{
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    uint64_t bias = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            code->offset < segment.p_offset + segment.p_filesz &&
            segment.p_offset < code->offset + (code->end - code->start))
            bias = code->start - code->offset + segment.p_offset - segment.p_vaddr;
    elf_end(elf);
    return bias;
}

/* A report has only the first digits of an id. */
static bool is_same_build(Dwfl_Module *loaded, const char *build_id)
{
    const unsigned char *bytes;
    GElf_Addr where;
    int count = dwfl_module_build_id(loaded, &bytes, &where);
    for (int i = 0; i < count && *build_id; i++, build_id += 2) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", bytes[i]);
        if (!starts_with(build_id, digits))
            return false;
    }
    return !*build_id;
}

static void load(struct symbols *symbols, struct module *module)
{
    const struct code *code = module->code;
    int file = open_module(code);
    module->problem = "cannot be read";
    module->bias = code->start - code->offset;
    if (file < 0)
        return;
    if (code != &symbols->whole_file)
        module->bias = bias_of(file, code);
    Dwfl_Module *loaded =
        dwfl_report_elf(symbols->session, code->path, code->path, file, module->bias, true);
    if (!loaded) {
        close(file);
        return;
    }
    module->loaded = is_same_build(loaded, code->build_id) ? loaded : NULL;
    module->problem = module->loaded ? NULL : "is not the build that ran";
}

static struct symbols *load_all(struct symbols *symbols, const struct code *code, size_t count)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    symbols->session = need(dwfl_begin(&callbacks));
    symbols->modules = new_array(count, sizeof *symbols->modules);
    for (; symbols->count < count; symbols->count++) {
        symbols->modules[symbols->count].code = &code[symbols->count];
        load(symbols, &symbols->modules[symbols->count]);
    }
    dwfl_report_end(symbols->session, NULL, NULL);
    return symbols;
}

struct symbols *symbols_open(const struct code *code, size_t count)
{
    return load_all(new_array(1, sizeof(struct symbols)), code, count);
}

struct symbols *symbols_open_file(const char *path, const char *build_id)
{
    struct symbols *symbols = new_array(1, sizeof *symbols);
    symbols->whole_file =
        (struct code){need(strdup(path)), need(strdup(build_id)), .end = UINT64_MAX};
    return load_all(symbols, &symbols->whole_file, 1);
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->count; i++) {
        extents_free(&symbols->modules[i].symbols);
        extents_free(&symbols->modules[i].units);
    }
    dwfl_end(symbols->session);
    free(symbols->whole_file.path);
    free(symbols->whole_file.build_id);
    free(symbols->modules);
    free(symbols);
}

/* ---- Functions and lines ---- */

static struct module *module_at(struct symbols *symbols, uint64_t address)
{
    for (struct module *at = symbols->modules; at < symbols->modules + symbols->count; at++) {
        if (address < at->code->start || address >= at->code->end)
            continue;
        if (at->problem)
            complain("%s %s, so its functions have no names; see --symbols", at->code->path,
                     at->problem);
        at->problem = NULL;
        return at;
    }
    return NULL;
}

static Dwarf_Word number_of(Dwarf_Die *scope, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(scope, name, &attribute), &number);
    return number;
}

/* Moves to the block or the inlined call within `scope` that has the address, if there is one. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    for (int ended = dwarf_child(scope, scope); !ended; ended = dwarf_siblingof(scope, scope))
        if (dwarf_haspc(scope, address) > 0)
            return true;
    return false;
}

static void name_frame(struct source_frame *frame, Dwarf_Die *function)
{
    if (dwarf_diename(function))
        frame->function = dwarf_diename(function);
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (is_mangled(symbol))
        frame->mangled = symbol;
}

/* frames[0] has the line of the address. Each inlined function goes in front of its caller, and
 * knows the line of its call. If there are too many, the outermost fall off. */
static size_t add_inlined(struct code_place place, struct source_frame *frames)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(place.unit, &files, NULL);
    size_t count = 1;
    name_frame(frames, place.function);
    for (Dwarf_Die scope = *place.function; enter_scope(&scope, place.address);) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        count += count < MOST_INLINED;
        memmove(frames + 1, frames, (count - 1) * sizeof *frames);
        frames[1].file = dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL);
        frames[1].line = (int)number_of(&scope, DW_AT_call_line);
        frames[0].mangled = NULL;
        name_frame(frames, &scope);
    }
    return count;
}

size_t symbols_find(struct symbols *symbols, uint64_t address,
                    struct source_frame frames[MOST_INLINED])
{
    struct module *module = module_at(symbols, address);
    *frames = (struct source_frame){.module = module ? module->code->path : NULL,
                                    .address = address - (module ? module->bias : 0)};
    if (!module || !module->loaded)
        return 1;
    frames->function = extents_find_symbol(&module->symbols, module->loaded, address);
    frames->mangled = is_mangled(frames->function) ? frames->function : NULL;
    struct code_place place = extents_find_place(&module->units, module->loaded, address);
    Dwarf_Line *line = place.unit ? dwarf_getsrc_die(place.unit, place.address) : NULL;
    if (!line)
        return 1;
    frames->file = dwarf_linesrc(line, NULL, NULL);
    dwarf_lineno(line, &frames->line);
    if (place.function)
        return add_inlined(place, frames);
    /* The line is that of an inlined call of ours, and nothing tells the caller's. */
    if (is_in_mayfly(frames))
        *frames = (struct source_frame){frames->function, .module = frames->module,
                                        .mangled = frames->mangled, .address = frames->address};
    return 1;
}

bool is_in_mayfly(const struct source_frame *frame)
{
    const char *module = frame->module ? basename(frame->module) : NULL;
    return starts_with(frame->function, "mf_") || starts_with(frame->function, "GC_") ||
           (frame->file && strstr(frame->file, "mayfly/detail/")) ||
           starts_with(module, "libmayfly.so") || starts_with(module, "libgc.so");
}

static void print_frame(FILE *out, const struct source_frame *frame)
{
    char *name = frame->mangled ? new_function_name(frame->mangled) : NULL;
    bool is_whole = name && !is_mangled(name);
    fprintf(out, "%s (", is_whole ? name : frame->function ? frame->function : "?");
    free(name);
    if (frame->file)
        fprintf(out, "%s:%d)", basename(frame->file), frame->line);
    else
        fprintf(out, "%s+%#" PRIx64 ")", frame->module ? basename(frame->module) : "",
                frame->address);
}

char *new_stack_name(struct symbols *symbols, const uint64_t *addresses, size_t count, size_t most)
{
    char *text;
    size_t length, shown = 0;
    FILE *out = need(open_memstream(&text, &length));
    for (size_t i = 0; i < count && shown < most; i++) {
        struct source_frame frames[MOST_INLINED];
        size_t depth = symbols_find(symbols, addresses[i], frames);
        for (size_t at = 0; at < depth && shown < most; at++) {
            if (!shown && is_in_mayfly(&frames[at]) && (i + 1 < count || at + 1 < depth))
                continue;
            fputs(shown++ ? " < " : "", out);
            print_frame(out, &frames[at]);
        }
    }
    fclose(out);
    char *name = new_plain_text((const unsigned char *)text, length);
    free(text);
    return name;
}

/* ---- Unwinding, which knows the registers of x86-64 only ---- */

enum { FRAME_POINTER = 6, STACK_POINTER = 7, REGISTERS = 17, THE_THREAD = 1 };
enum { LARGEST_SIGNAL_FRAME = 16 * 1024, MOST_FRAMES = 1 << 20 };

int compare_links(const void *left, const void *right)
{
    uint64_t a = ((const struct stack_link *)left)->address,
             b = ((const struct stack_link *)right)->address;
    return (a > b) - (a < b);
}

static uint64_t word_at(const struct stack *stack, uint64_t address)
{
    struct stack_link key = {address, 0};
    const struct stack_link *link =
        stack->count ? bsearch(&key, stack->links, stack->count, sizeof key, compare_links) : NULL;
    return link ? link->value : 0;
}

static pid_t next_thread(Dwfl *session, void *symbols, void **thread)
{
    (void)session;
    bool first = !*thread;
    *thread = symbols;
    return first ? THE_THREAD : 0;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *symbols)
{
    (void)session;
    *word = word_at(((struct symbols *)symbols)->stack, address);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *symbols)
{
    const struct stack *stack = ((struct symbols *)symbols)->stack;
    Dwarf_Word registers[REGISTERS] = {[FRAME_POINTER] = stack->frame_pointer,
                                       [STACK_POINTER] = stack->stack_pointer,
                                       [REGISTERS - 1] = stack->return_address - 1};
    return dwfl_thread_state_registers(thread, 0, REGISTERS, registers);
}

struct unwinding {
    uint64_t slot, stack_pointer;
    uint64_t *addresses;
    size_t count, most, frames;
    bool passed; /* the frame that holds the slot */
};

static int meet_frame(Dwfl_Frame *frame, void *context)
{
    struct unwinding *walk = context;
    Dwarf_Addr address;
    Dwarf_Word stack_pointer;
    bool interrupted;
    if (!dwfl_frame_pc(frame, &address, &interrupted) ||
        dwfl_frame_reg(frame, STACK_POINTER, &stack_pointer) || ++walk->frames > MOST_FRAMES)
        return DWARF_CB_ABORT;
    /* A frame ends where its caller's begins, unless a signal changed stacks in between. */
    uint64_t bytes = stack_pointer - walk->stack_pointer;
    if (interrupted && bytes > LARGEST_SIGNAL_FRAME)
        bytes = LARGEST_SIGNAL_FRAME;
    else if (stack_pointer <= walk->stack_pointer)
        return DWARF_CB_ABORT;
    walk->passed |= walk->count && walk->slot - walk->stack_pointer < bytes;
    walk->stack_pointer = stack_pointer;
    if (!walk->passed)
        walk->count = 0;
    walk->addresses[walk->count++] = address - !interrupted;
    return walk->passed && walk->count == walk->most ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool attach(struct symbols *symbols)
{
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = next_thread,
                                                    .memory_read = read_word,
                                                    .set_initial_registers = set_registers};
    for (size_t i = 0; i < symbols->count && !symbols->attached; i++) {
        Dwfl_Module *module = symbols->modules[i].loaded;
        Dwarf_Addr bias;
        GElf_Ehdr header;
        Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
        symbols->attached =
            gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64 &&
            dwfl_attach_state(symbols->session, elf, THE_THREAD, &callbacks, symbols);
    }
    return symbols->attached;
}

size_t symbols_unwind(struct symbols *symbols, const struct stack *stack, uint64_t slot,
                      uint64_t *addresses, size_t most)
{
    struct unwinding walk = {.slot = slot, .addresses = addresses, .most = most};
    symbols->stack = stack;
    if (attach(symbols))
        dwfl_getthread_frames(symbols->session, THE_THREAD, meet_frame, &walk);
    return walk.passed ? walk.count : 0;
}
