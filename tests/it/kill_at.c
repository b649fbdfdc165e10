// An LD_PRELOAD library that counts the calls which change a disk. It kills its process just before
// the KILL_AT-th. From the FULL_AT-th on, each one that needs space fails, as on a full disk.
// With FULL_FOR set, the disk has space again after that many calls.
// At the PAUSE_AT-th, the process waits until its standard input ends. With PAUSE_AT set, it also
// says when it has to wait for a lock.
// The folder whose path is in MOUNT acts as another file system, into which nothing can be renamed.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_long calls;

static void pause_at(long call) {
    static const char notice[] = "(paused)\n";
    const char *point = getenv("PAUSE_AT");
    if (point && call == atol(point)) {
        int error = errno;
        char byte;
        REAL(write)(STDERR_FILENO, notice, sizeof notice - 1);
        while (read(STDIN_FILENO, &byte, 1) > 0) {
        }
        errno = error;
    }
}

// Returns whether the disk is full.
static bool meet(long call) {
    static const char notice[] = "(the disk is full)\n";
    const char *fatal = getenv("KILL_AT"), *full = getenv("FULL_AT"), *span = getenv("FULL_FOR");
    if (fatal && call == atol(fatal)) {
        raise(SIGKILL);
    }
    if (!full || call < atol(full) || (span && call >= atol(full) + atol(span))) {
        return false;
    }
    if (call == atol(full)) {
        REAL(write)(STDERR_FILENO, notice, sizeof notice - 1);
    }
    errno = ENOSPC;
    return true;
}

static bool count(void) {
    long call = ++calls;
    pause_at(call);
    return meet(call);
}

static bool is_file(int fd) {
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool creates = flags & O_CREAT && access(path, F_OK) != 0;
    return creates && count() ? -1 : REAL(open64)(path, flags, mode);
}

int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && count() ? -1 : REAL(mkdir)(path, mode);
}

ssize_t write(int fd, const void *bytes, size_t length) {
    return is_file(fd) && count() ? -1 : REAL(write)(fd, bytes, length);
}

ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset) {
    return count() ? -1 : REAL(pwrite64)(fd, bytes, length, offset);
}

ssize_t copy_file_range(int from, off64_t *at, int to, off64_t *offset, size_t length, unsigned flags) {
    return count() ? -1 : REAL(copy_file_range)(from, at, to, offset, length, flags);
}

// A folder may have to grow for the new name. The pause comes afterwards, since no program can
// compare a file and rename over it in one step.
int rename(const char *from, const char *to) {
    const char *mount = getenv("MOUNT");
    if (mount && strstr(to, mount) && !strstr(from, mount)) {
        errno = EXDEV;
        return -1;
    }
    long call = ++calls;
    int result = meet(call) ? -1 : REAL(rename)(from, to);
    pause_at(call);
    return result;
}

int flock(int fd, int operation) {
    static const char notice[] = "(waiting)\n";
    static atomic_bool has_told;
    int result = REAL(flock)(fd, operation);
    if (result != 0 && errno == EWOULDBLOCK && getenv("PAUSE_AT") && !atomic_exchange(&has_told, true)) {
        REAL(write)(STDERR_FILENO, notice, sizeof notice - 1);
        errno = EWOULDBLOCK;
    }
    return result;
}

int unlink(const char *path) {
    count();
    return REAL(unlink)(path);
}

int unlinkat(int folder, const char *path, int flags) {
    count();
    return REAL(unlinkat)(folder, path, flags);
}

int rmdir(const char *path) {
    count();
    return REAL(rmdir)(path);
}
