/* An extra: changes the tables through which glibc's streams read and write, since their system
 * calls pass no interposer. */
#include "os/linux/extras.h"
#include "os/modules.h"

enum { STREAM_TABLE_WORDS = 21 };

static void replace(void *function, struct os_stream_hook *hook)
{
    uintptr_t *tables[] = {GLIBC_SYMBOL(_IO_file_jumps), GLIBC_SYMBOL(_IO_wfile_jumps)};
    *(void **)&hook->original = function;
    for (size_t table = 0; function && table < sizeof tables / sizeof *tables; table++)
        for (size_t i = 0; tables[table] && i < STREAM_TABLE_WORDS; i++)
            if (tables[table][i] == (uintptr_t)function)
                os_set_module_word(&tables[table][i], (uintptr_t)hook->replacement);
}

void os_hook_streams(struct os_stream_hook *reading, struct os_stream_hook *writing)
{
    if (!extras_are_wanted())
        return;
    replace(GLIBC_SYMBOL(_IO_file_read), reading);
    replace(GLIBC_SYMBOL(_IO_file_write), writing);
}
