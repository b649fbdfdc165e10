// An LD_PRELOAD library that kills its process just before the KILL_AT-th call that changes a disk.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static void count(void) {
    static atomic_long calls;
    const char *fatal = getenv("KILL_AT");
    if (fatal && ++calls == atol(fatal)) {
        raise(SIGKILL);
    }
}

int mkdir(const char *path, mode_t mode) {
    count();
    return REAL(mkdir)(path, mode);
}

ssize_t write(int fd, const void *bytes, size_t length) {
    struct stat file;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode)) {
        count();
    }
    return REAL(write)(fd, bytes, length);
}

int rename(const char *from, const char *to) {
    count();
    return REAL(rename)(from, to);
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
