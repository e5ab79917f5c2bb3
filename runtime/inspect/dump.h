/* Writes a file about the stopped world. The program is stopped only while the process is copied,
 * and the copy does the writing. Where the system refuses a copy, it stays stopped meanwhile. */
#ifndef MAYFLY_INSPECT_DUMP_H
#define MAYFLY_INSPECT_DUMP_H

#include "os/output.h"

struct dump {
    struct os_output file;
    int process; /* the program's id, which the copy does not have */
};

/* Runs in the stopped world, and returns 0 or an errno value. */
typedef int dump_writer(const struct dump *dump);
dump_writer write_snapshot, write_profile;

/* For a program's thread. Returns 0, or -1 with errno set. */
int dump_to_path(dump_writer *write, const char *path);
/* For a background thread. Returns 0 or an errno value. */
int dump_to_descriptor(dump_writer *write, int descriptor);

/* Writes the file when the program exits. `setting` names the variable that asked for it. */
void dump_at_exit(dump_writer *write, const char *setting, const char *path_pattern);

#endif
