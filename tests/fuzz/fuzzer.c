/* libFuzzer's way in. FUZZ_TARGET names the reader. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"
#include "targets.h"

enum { SLOWEST_CASE = 5 }; /* seconds of CPU; libFuzzer's own limit goes by the clock */

/* The run lasts as long as its limit on CPU time, and SIGUSR1 has libFuzzer end it with its figures. */
static void on_limit(int) {
    raise(SIGUSR1);
}

// NOLINTBEGIN(misc-use-internal-linkage): libFuzzer calls these
int LLVMFuzzerInitialize(int *, char ***) {
    signal(SIGXCPU, on_limit);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    clock_t start = clock();
    fuzz_read(getenv("FUZZ_TARGET"), bytes, size);
    if (clock() - start > SLOWEST_CASE * CLOCKS_PER_SEC) {
        error_report("this case took more than %d seconds", SLOWEST_CASE);
        abort();
    }
    return 0;
}
// NOLINTEND(misc-use-internal-linkage)
