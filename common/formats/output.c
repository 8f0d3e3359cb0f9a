#include "formats/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum {
    PIPE_BYTES = 1 << 20, /* the most that Linux gives an ordinary user */
    LONGEST_PART = 200,   /* of the bytes of a name that its part repeats */
};

static const char DESCRIPTORS[] = "/proc/self/fd";

static bool failed(const Output *output, Error *error) {
    return error_set(error, "cannot write %s: %s", output->path, strerror(errno));
}

/* A file's bytes wait in a file with no name, which vanishes however the process ends. Where the file system
 * has no such files, as NFS has not, they wait in .NAME.0.part. A writer holds a lock on its part, so the next
 * writer of NAME can tell what a killed one left, and removes it. */

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool has_name(int descriptor, const char *path) {
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 && is_same_file(&held, &named);
}

static char *free_part(const char *path, int attempt) {
    int folder = folder_length(path);
    char *part = text_format("%.*s.%.*s.%d.part", folder, path, (int)text_fit(path + folder, LONGEST_PART),
                             path + folder, attempt);
    int descriptor = open(part, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor >= 0) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && has_name(descriptor, part))
            unlink(part);
        close(descriptor);
    }
    return part;
}

static int open_part(Output *output) {
    for (int attempt = 0;; attempt++) {
        char *part = free_part(output->path, attempt);
        int descriptor = open(part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), cause = errno;
        if (descriptor >= 0)
            flock(descriptor, LOCK_EX);
        if (descriptor >= 0 && has_name(descriptor, part)) {
            output->part = part;
            return descriptor;
        }
        free(part);
        errno = cause;
        if (descriptor >= 0) /* another writer took it for a leftover, before the lock */
            close(descriptor);
        else if (cause != EEXIST)
            return -1;
    }
}

/* It gets the permissions of the file that it will replace. */
static FILE *open_waiting(Output *output, const struct stat *old) {
    char *folder = text_format("%.*s.", folder_length(output->path), output->path);
    int descriptor = access(DESCRIPTORS, F_OK) == 0 ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;
    free(folder);
    if (descriptor >= 0)
        flock(descriptor, LOCK_EX);
    else
        descriptor = open_part(output);
    if (descriptor >= 0 && old)
        fchmod(descriptor, old->st_mode & 0777);
    output->waits = true;
    return descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
}

static bool give_name(const Output *output, const char *path) {
    char own[sizeof DESCRIPTORS + 16];
    snprintf(own, sizeof own, "%s/%d", DESCRIPTORS, fileno(output->file));
    return linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* A link cannot replace a file, so one with no name becomes a part first. */
static bool put_in_place(Output *output) {
    if (!output->is_expendable && fdatasync(fileno(output->file)) != 0)
        return false;
    if (!output->part && give_name(output, output->path))
        return true;
    for (int attempt = 0; !output->part && errno == EEXIST; attempt++) {
        char *part = free_part(output->path, attempt);
        if (give_name(output, part))
            output->part = part;
        else
            free(part);
    }
    if (!output->part || rename(output->part, output->path) != 0)
        return false;
    free(output->part);
    output->part = nullptr;
    return true;
}

static bool is_stdout(const struct stat *file) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && is_same_file(&standard, file);
}

bool output_open(Output *output, const char *path, Error *error) {
    struct stat old;
    bool exists = path && stat(path, &old) == 0;
    if (!path || text_equal(path, "-") || (exists && is_stdout(&old))) {
        fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_BYTES);
        *output = (Output){.file = stdout, .path = text_copy("stdout")};
        return true;
    }
    char *target =
        exists && S_ISREG(old.st_mode) ? realpath(path, nullptr) : nullptr; /* write through a link */
    *output = (Output){.path = target ? target : text_copy(path)};
    if (exists && !S_ISREG(old.st_mode))
        output->file = fopen(path, "wbe");
    else if (!exists || access(path, W_OK) == 0)
        output->file = open_waiting(output, exists ? &old : nullptr);
    if (output->file)
        return true;
    failed(output, error);
    output_abandon(output);
    return false;
}

bool output_is_terminal(const Output *output) {
    return isatty(fileno(output->file));
}

bool output_flush(Output *output, Error *error) {
    return (fflush(output->file) == 0 && !ferror(output->file)) || failed(output, error);
}

bool output_close(Output *output, Error *error) {
    bool done =
        output_flush(output, error) && (!output->waits || put_in_place(output) || failed(output, error));
    output_abandon(output);
    return done;
}

void output_abandon(Output *output) {
    if (output->part)
        unlink(output->part);
    if (output->file && output->file != stdout)
        fclose(output->file);
    free(output->part);
    free(output->path);
    *output = (Output){};
}

bool output_make_folder(const char *path, Error *error) {
    char *part = text_format("%s/", path);
    bool made = true;
    for (char *slash = strchr(part + 1, '/'); made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat found;
        made = mkdir(part, 0777) == 0 || (stat(part, &found) == 0 && S_ISDIR(found.st_mode)) ||
               error_set(error, "cannot make the folder %s: %s", part, strerror(errno));
        *slash = '/';
    }
    free(part);
    return made;
}
