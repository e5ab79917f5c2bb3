/* Parses and checks settings. */
#include "mutator/settings.h"

#include "os/output.h"
#include "os/system.h"

#include <ctype.h>
#include <errno.h>
#include <mayfly/detail/plain.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_WORKERS = 1024, MOST_GROWTH = 100000 };

static const char blanks[] = " \t\r\n";

/* The variable's value, or NULL if it is unset or blank. A set-uid program has none. */
static const char *value_of(const char *name)
{
    const char *text = secure_getenv(name);
    if (text)
        text += strspn(text, blanks);
    return text && *text ? text : NULL;
}

__attribute__((noreturn)) static void reject(const char *name, const char *wanted)
{
    os_say("%s=%s: expected %s", name, secure_getenv(name), wanted);
    _exit(EXIT_FAILURE);
}

/* Whether `text` is `word`, in any case, with blanks around it. */
static bool is_word(const char *text, const char *word)
{
    text += strspn(text, blanks);
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !text[length + strspn(text + length, blanks)];
}

/* Reads digits with an optional fraction, whatever the locale. Returns -1 if there are none. */
static long double read_number(const char **text)
{
    long double number = 0;
    long double scale = 0;
    bool any = false;
    for (;; ++*text) {
        if (isdigit((unsigned char)**text)) {
            number = number * 10 + (**text - '0');
            scale *= 10;
            any = true;
        } else if (**text == '.' && scale == 0) {
            scale = 1;
        } else {
            return !any ? -1 : scale == 0 ? number : number / scale;
        }
    }
}

/* Reads a unit that ends the text: k, m, g or t, each `step` times the last, and for sizes an
 * optional "b" or "ib". Returns 0 if it is something else. */
static long double read_unit(const char *text, bool size)
{
    static const char prefixes[] = "kmgt";
    text += strspn(text, blanks);
    const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
    long double unit = 1;
    for (const char *at = prefixes; prefix && at <= prefix; at++)
        unit *= size ? 1024 : 1000;
    text += prefix != NULL;
    bool suffix = is_word(text, "b") || (prefix && (is_word(text, "ib") || is_word(text, "i")));
    return is_word(text, "") || (size && suffix) ? unit : 0;
}

bool settings_parse_size(const char *text, size_t *size)
{
    text += strspn(text, blanks);
    long double number = read_number(&text);
    long double unit = read_unit(text, true);
    bool valid = number >= 0 && unit > 0 && number * unit < (long double)SIZE_MAX;
    if (valid)
        *size = (size_t)(number * unit);
    return valid;
}

static void read_size(const char *name, size_t *size)
{
    const char *text = value_of(name);
    if (text && (!settings_parse_size(text, size) || *size < SMALLEST_LIMIT))
        reject(name, "a size of at least 1 MiB, such as 512m or 2 GiB");
}

static size_t read_count(const char *name, size_t unset, size_t most, const char *wanted)
{
    const char *text = value_of(name);
    if (!text)
        return unset;
    long double count = read_number(&text);
    count *= most == MOST_GROWTH && is_word(text, "%") ? 1 : read_unit(text, false);
    if (count < 1 || count > (long double)most ||
        count - (long double)(size_t)(count + 1e-6L) > 1e-6L)
        reject(name, wanted);
    return (size_t)(count + 1e-6L);
}

static void read_switch(const char *name, bool *on)
{
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    const char *text = value_of(name);
    if (!text)
        return;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (is_word(text, words[i])) {
            *on = i % 2;
            return;
        }
    }
    reject(name, "1 or 0");
}

static void read_mask(const char *name, uintptr_t *mask)
{
    const char *text = value_of(name);
    if (!text)
        return;
    char *rest;
    errno = 0;
    *mask = strtoull(text, &rest, 16);
    if (errno || !*mask || *text == '-' || !is_word(rest, ""))
        reject(name, "a mask in hexadecimal, such as 0xffffffffffff");
}

static void read_path(const char *name, const char **path)
{
    if (!value_of(name))
        return;
    *path = secure_getenv(name);
    int error = os_check_path(*path);
    if (error) {
        os_say("%s=%s: cannot write there: %s", name, *path, strerror(error));
        _exit(EXIT_FAILURE);
    }
}

static bool check_path(const char *field, const char *path)
{
    int error = path ? os_check_path(path) : 0;
    if (error)
        os_say("mf_init: %s is %s, which cannot be written: %s", field, path, strerror(error));
    return !error;
}

static struct tool_settings read_tools(void)
{
    struct tool_settings tools = {.watch = value_of("MAYFLY_WATCH")};
    const char *period = value_of("MAYFLY_PROFILE_PERIOD");
    if (period && (!mf_parse_size_(period, &tools.period) || !tools.period))
        reject("MAYFLY_PROFILE_PERIOD", "a size of at least 1 byte, such as 1 or 64k");
    read_path("MAYFLY_PROFILE", &tools.profile);
    read_switch("MAYFLY_INSPECT", &tools.listen);
    return tools;
}

struct tool_settings settings_read_environment(struct mf_options *options)
{
    read_size("MAYFLY_HEAP_LIMIT", &options->heap_limit);
    options->workers = (unsigned)read_count("MAYFLY_WORKERS", options->workers, MOST_WORKERS,
                                            "a number of threads from 1 to 1024");
    options->grey_threshold = read_count("MAYFLY_GREY_THRESHOLD", options->grey_threshold,
                                         SIZE_MAX / 2, "a number of objects, such as 5000 or 20k");
    options->growth = (unsigned)read_count("MAYFLY_GROWTH", options->growth, MOST_GROWTH,
                                           "a percentage from 1 to 100000");
    read_mask("MAYFLY_POINTER_MASK", &options->pointer_mask);
    read_switch("MAYFLY_LOG", &options->log);
    read_switch("MAYFLY_VERIFY", &options->verify);
    read_switch("MAYFLY_TORTURE", &options->torture);
    read_switch("MAYFLY_PLAIN_STORES", &options->plain_stores);
    bool tracking = !options->no_tracking;
    read_switch("MAYFLY_TRACKING", &tracking);
    options->no_tracking = !tracking;
    read_path("MAYFLY_TRACE", &options->trace);
    read_path("MAYFLY_SNAPSHOT", &options->snapshot);
    struct tool_settings tools = read_tools();
    options->verify |= tools.watch != NULL;
    return tools;
}

bool settings_check(const struct mf_options *options)
{
    if (options->heap_limit && options->heap_limit < SMALLEST_LIMIT)
        os_say("mf_init: heap_limit is %zu bytes, and must be at least 1 MiB", options->heap_limit);
    else if (options->workers > MOST_WORKERS)
        os_say("mf_init: workers is %u, and must be at most %d", options->workers, MOST_WORKERS);
    else if (options->growth > MOST_GROWTH)
        os_say("mf_init: growth is %u, and must be at most %d", options->growth, MOST_GROWTH);
    else
        return check_path("trace", options->trace) && check_path("snapshot", options->snapshot);
    return false;
}
