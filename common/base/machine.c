#include "base/machine.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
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

/* Each of these reads the files of version 2 of control groups, else those of version 1. */

static double group_cores(const char *group) {
    char rest[PATH_MAX], *end = rest;
    bool unified = read_line(group, "cpu.max", "", rest);
    double quota = unified ? strtod(rest, &end) : read_number(group, "cpu.cfs_quota_us", "", 0);
    if (quota <= 0)
        return INFINITY;
    return ceil(quota / (unified ? strtod(end, nullptr) : read_number(group, "cpu.cfs_period_us", "", 0)));
}

/* Cached files count against a group's limit too, but the system drops them when it must. */
static double group_memory(const char *group) {
    static const double NONE = 0x1p62; /* version 1 writes a larger number for no limit */
    double limit = read_number(group, "memory.max", "", NONE);
    bool unified = limit < NONE;
    if (!unified && (limit = read_number(group, "memory.limit_in_bytes", "", NONE)) >= NONE)
        return INFINITY;
    return limit - read_number(group, "memory.stat", unified ? "anon " : "total_rss ", 0) -
           read_number(group, "memory.stat", unified ? "shmem " : "total_shmem ", 0);
}

typedef double GroupLimit(const char *group);

/* For a group and those above it. In a container, only the topmost may be there. */
static double tightest_from(const char *hierarchy, char *own, GroupLimit *limit) {
    for (double least = INFINITY;;) {
        char *group = text_format("/sys/fs/cgroup/%s%s", hierarchy, own), *slash = strrchr(own, '/');
        least = fmin(least, limit(group));
        free(group);
        if (!slash)
            return least;
        *slash = '\0';
    }
}

/* The least for this process's groups. A line is "4:cpu,cpuacct:/path", or "0::/path" in version 2. */
static double tightest(const char *controller, GroupLimit *limit) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    double least = INFINITY;
    for (char line[PATH_MAX], *rest; file && (rest = fgets(line, sizeof line, file));) {
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *own = strsep(&rest, "\n");
        for (char *name; own && (name = strsep(&controllers, ","));)
            if (!*name || text_equal(name, controller))
                least = fmin(least, tightest_from(name, own, limit));
    }
    if (file)
        fclose(file);
    return least;
}

/* A waiting OpenMP thread spins for milliseconds by default, which starves the thread that it waits for
 * whenever the cores are shared, as the tools of a pipe share them. This is about 50 µs. GCC's runtime reads
 * the setting in its own constructor, so the Makefile links it statically, after this one. */
[[gnu::constructor(101)]] static void wait_briefly() {
    if (getenv("OMP_WAIT_POLICY"))
        return;
    setenv("GOMP_SPINCOUNT", "3000", false);
    setenv("KMP_BLOCKTIME", "0", false);
}

void machine_use_threads(int requested) {
    omp_set_num_threads(requested ? requested : (int)fmin(omp_get_max_threads(), tightest("cpu", group_cores)));
}

void machine_start_threads() {
#pragma omp parallel
    free(NEW(char, 1)); /* each gets its own heap too */
}

size_t machine_free_memory() {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double available = 1024 * read_number("/proc", "meminfo", "MemAvailable:", installed / 1024);
    static const double KEPT_SHARE = 0.05, KEPT_BYTES = 64e6; /* for scratch, restraints and the like */
    available = fmin(available, tightest("memory", group_memory));
    return (size_t)fmax(0, (1 - KEPT_SHARE) * available - KEPT_BYTES);
}

bool machine_limits_addresses() {
    struct rlimit space, data;
    return (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) ||
           (getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur != RLIM_INFINITY);
}

double machine_seconds() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

char *machine_beside_program(const char *relative) {
    char program[PATH_MAX] = "";
    bool known = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    return text_format("%s/%s", known ? dirname(program) : ".", relative);
}
