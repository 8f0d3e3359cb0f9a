#include "base/machine.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

/* Copies what follows `label` on the first line that starts with it. */
static bool read_line(const char *folder, const char *name, const char *label, char rest[PATH_MAX]) {
    char *path = text_format("%s/%s", folder, name), line[PATH_MAX];
    FILE *file = fopen(path, "re");
    free(path);
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = text_starts(line, label);
    if (found)
        snprintf(rest, PATH_MAX, "%.*s", (int)strcspn(line + strlen(label), "\n"), line + strlen(label));
    if (file)
        fclose(file);
    return found;
}

/* The number after `label`, or `otherwise` for no file, no line or "max". */
static double read_number(const char *folder, const char *name, const char *label, double otherwise) {
    char rest[PATH_MAX], *end;
    if (!read_line(folder, name, label, rest))
        return otherwise;
    double value = strtod(rest, &end);
    return end == rest ? otherwise : value;
}

static double group_cores(const char *group) {
    char rest[PATH_MAX], *period = rest;
    double quota = read_line(group, "cpu.max", "", rest) ? strtod(rest, &period) : 0;
    return quota > 0 ? ceil(quota / strtod(period, NULL)) : INFINITY;
}

/* Cached files count against a group's limit too, but the system drops them when it must. */
static double group_memory(const char *group) {
    return read_number(group, "memory.max", "", INFINITY) - read_number(group, "memory.stat", "anon ", 0);
}

/* The least that `limit` gives for this process's control group (version 2) and those above it. */
static double tightest(double (*limit)(const char *group)) {
    char own[PATH_MAX] = "";
    read_line("/proc/self", "cgroup", "0::", own);
    for (double least = INFINITY;;) {
        char *group = text_format("/sys/fs/cgroup%s", own), *slash = strrchr(own, '/');
        least = fmin(least, limit(group));
        free(group);
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* A waiting OpenMP thread spins for milliseconds by default, which starves the thread that it waits for
 * whenever the cores are shared, as the tools of a pipe share them. This is about 50 µs. GCC's runtime reads
 * the setting in its own constructor, so the Makefile links it statically, after this one. */
__attribute__((constructor(101))) static void wait_briefly(void) {
    if (getenv("OMP_WAIT_POLICY"))
        return;
    setenv("GOMP_SPINCOUNT", "3000", false);
    setenv("KMP_BLOCKTIME", "0", false);
}

void machine_use_threads(int requested) {
    omp_set_num_threads(requested ? requested : (int)fmin(omp_get_max_threads(), tightest(group_cores)));
}

size_t machine_free_memory(void) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double available = 1024 * read_number("/proc", "meminfo", "MemAvailable:", installed / 1024);
    return (size_t)fmax(0, fmin(available, tightest(group_memory)));
}

double machine_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

char *machine_beside_program(const char *relative) {
    char program[PATH_MAX] = "";
    bool known = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    return text_format("%s/%s", known ? dirname(program) : ".", relative);
}
