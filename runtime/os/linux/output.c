/* The files that the runtime writes, on Linux. */
#include "os/output.h"

#include "os/cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static long call(long number, long a, long b)
{
    return os_syscall(number, a, b, 0, 0, 0, 0);
}

int os_expand_path(char path[OS_PATH_BYTES], const char *pattern)
{
    size_t length = 0;
    for (; *pattern; pattern++) {
        if (length + sizeof "2147483647" > OS_PATH_BYTES)
            return ENAMETOOLONG;
        if (strncmp(pattern, "%p", 2) == 0) {
            length += (size_t)sprintf(path + length, "%d", os_process_id());
            pattern++;
        } else {
            path[length++] = *pattern;
        }
    }
    path[length] = '\0';
    return 0;
}

static int check_access(const char *path)
{
    return (int)-os_syscall(SYS_faccessat, AT_FDCWD, (long)path, W_OK, 0, 0, 0);
}

int os_check_path(const char *pattern)
{
    char path[OS_PATH_BYTES + sizeof "/."];
    int error = os_expand_path(path, pattern);
    if (error)
        return error;
    error = check_access(path);
    char *slash = strrchr(path, '/');
    if (error == ENOENT && *path) {
        stpcpy(slash ? slash + 1 : path, ".");
        return check_access(path);
    }
    stpcpy(path + strlen(path), "/.");
    return check_access(path) ? error : EISDIR;
}

static struct os_output identify(int descriptor)
{
    struct stat status = {0};
    call(SYS_fstat, descriptor, (long)&status);
    return (struct os_output){descriptor, status.st_dev, status.st_ino, S_ISREG(status.st_mode)};
}

static bool is_still_open(const struct os_output *output)
{
    struct os_output now = identify(output->descriptor);
    return now.device == output->device && now.inode == output->inode;
}

int os_output_open(struct os_output *output, const char *path)
{
    long opened =
        os_syscall(SYS_openat, AT_FDCWD, (long)path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666, 0, 0);
    if (opened < 0)
        return (int)-opened;
    *output = identify((int)opened);
    if (!output->is_regular)
        return 0;
    if (call(SYS_flock, opened, LOCK_EX | LOCK_NB) == -EWOULDBLOCK) {
        os_output_close(output);
        return EBUSY;
    }
    int error = (int)-call(SYS_ftruncate, opened, 0);
    if (error)
        os_output_close(output);
    return error;
}

int os_output_close(struct os_output *output)
{
    return is_still_open(output) ? (int)-call(SYS_close, output->descriptor, 0) : EBADF;
}

/* The kernel answers a write past the limit with SIGXFSZ, which would kill the program. */
static bool passes_size_limit(uint64_t end)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    os_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, (long)&limit, 0, 0);
    return end > limit.rlim_cur;
}

/* write ignores the offset that pwrite takes. */
static int write_all(long number, const struct os_output *output, const char *bytes, size_t count,
                     uint64_t offset)
{
    if (output->is_regular && passes_size_limit(offset + count))
        return EFBIG;
    for (size_t done = 0; done < count;) {
        long written = os_syscall(number, output->descriptor, (long)(bytes + done),
                                  (long)(count - done), (long)(offset + done), 0, 0);
        if (written < 0 && written != -EINTR)
            return (int)-written;
        done += (size_t)MAX(written, 0);
    }
    return 0;
}

int os_output_append(const struct os_output *output, const void *bytes, size_t count)
{
    long offset = os_syscall(SYS_lseek, output->descriptor, 0, SEEK_CUR, 0, 0, 0);
    return write_all(SYS_write, output, bytes, count, (uint64_t)MAX(offset, 0));
}

int os_output_write_at(const struct os_output *output, const void *bytes, size_t count,
                       uint64_t offset)
{
    return is_still_open(output) ? write_all(SYS_pwrite64, output, bytes, count, offset) : EBADF;
}

void os_output_end_at(const struct os_output *output, const void *bytes, size_t count,
                      uint64_t offset)
{
    if (!os_output_write_at(output, bytes, count, offset))
        call(SYS_ftruncate, output->descriptor, (long)(offset + count));
}

int os_process_id(void)
{
    return (int)call(SYS_getpid, 0, 0);
}

int os_own_thread_id(void)
{
    return (int)call(SYS_gettid, 0, 0);
}

void os_thread_name(char name[OS_THREAD_NAME_BYTES])
{
    call(SYS_prctl, PR_GET_NAME, (long)name);
}
