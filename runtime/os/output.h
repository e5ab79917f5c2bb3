/* The files that the runtime writes. These calls bypass the C library, so they are safe in a signal
 * handler and while the world is stopped. Those that return an int give 0 or an errno value. */
#ifndef MAYFLY_OS_OUTPUT_H
#define MAYFLY_OS_OUTPUT_H

#include "os/system.h"

enum { OS_PATH_BYTES = 4096, OS_THREAD_NAME_BYTES = 16 };

struct os_output {
    int descriptor;
    uint64_t device, inode;
    bool is_regular;
};

/* Copies a file's name, with the process id in place of each "%p". */
int os_expand_path(char path[OS_PATH_BYTES], const char *pattern);

/* Whether a file of that pattern could be written now. It creates nothing. */
int os_check_path(const char *pattern);

/* Creates or empties a file, and gives EBUSY if another process has it open through this call. */
int os_output_open(struct os_output *output, const char *path);
int os_output_close(struct os_output *output);

int os_output_append(const struct os_output *output, const void *bytes, size_t count);
/* For a file that stays open: gives EBADF if the program has closed the descriptor meanwhile, even
 * if it has reused the number. */
int os_output_write_at(const struct os_output *output, const void *bytes, size_t count,
                       uint64_t offset);
/* Makes `bytes` the end of the file. */
void os_output_end_at(const struct os_output *output, const void *bytes, size_t count,
                      uint64_t offset);

/* Who is writing. */
int os_process_id(void);
int os_own_thread_id(void);
void os_thread_name(char name[OS_THREAD_NAME_BYTES]);

#endif
