#include "formats/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { PIPE_BYTES = 1 << 20 }; /* the most that Linux gives an ordinary user */

static bool failed(const Output *output, Error *error) {
    return error_set(error, "cannot write %s: %s", output->path, strerror(errno));
}

/* A hidden file beside the target, with the permissions of the file that it will replace. */
static FILE *open_temporary(Output *output, const struct stat *old) {
    const char *slash = strrchr(output->path, '/');
    int folder = slash ? (int)(slash - output->path) + 1 : 0, descriptor = -1;
    for (int attempt = 0; descriptor < 0 && (attempt == 0 || errno == EEXIST); attempt++) {
        free(output->temporary);
        output->temporary = text_format("%.*s.tdfold-%d-%d.part", folder, output->path, getpid(), attempt);
        descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (descriptor >= 0 && old)
        fchmod(descriptor, old->st_mode & 0777);
    return descriptor < 0 ? NULL : fdopen(descriptor, "wb");
}

static bool is_stdout(const struct stat *file) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

bool output_open(Output *output, const char *path, Error *error) {
    struct stat old;
    bool exists = path && stat(path, &old) == 0;
    if (!path || text_equal(path, "-") || (exists && is_stdout(&old))) {
        fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_BYTES);
        *output = (Output){.file = stdout, .path = text_copy("stdout")};
        return true;
    }
    char *target = exists && S_ISREG(old.st_mode) ? realpath(path, NULL) : NULL; /* write through a link */
    *output = (Output){.path = target ? target : text_copy(path)};
    if (exists && !S_ISREG(old.st_mode))
        output->file = fopen(path, "wbe");
    else if (!exists || access(path, W_OK) == 0)
        output->file = open_temporary(output, exists ? &old : NULL);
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
    bool done = output_flush(output, error);
    if (done && output->temporary) {
        done = (fdatasync(fileno(output->file)) == 0 && rename(output->temporary, output->path) == 0) ||
               failed(output, error);
        if (done)
            *output->temporary = '\0';
    }
    output_abandon(output);
    return done;
}

void output_abandon(Output *output) {
    if (output->file && output->file != stdout)
        fclose(output->file);
    if (output->file && output->temporary && *output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    *output = (Output){0};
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
