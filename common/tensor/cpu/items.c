/* The operations of operations.h, as loops over their items, and the table that holds them. */
#include "tensor/cpu/kernels.h"

#include "tensor/elements/all.h"

enum { SHORTEST_SHARED = 16 }; /* fewer items are not worth waking a thread for */

/* Each thread takes an equal run of the items, so it meets the same rows again in the next operation. */
#define X(name, Items, team)                                                                                   \
    static void run_##name(Backend *backend, const void *given, int rows, int columns) {                       \
        int64_t count = (int64_t)rows * columns;                                                               \
        _Pragma("omp parallel num_threads(((Cpu *)backend)->threads) if (count >= SHORTEST_SHARED)") {         \
            const Items items = *(const Items *)given;                                                         \
            int64_t first = count * omp_get_thread_num() / omp_get_num_threads();                              \
            int64_t left = count * (omp_get_thread_num() + 1) / omp_get_num_threads() - first;                 \
            for (int i = (int)(first / columns), j = (int)(first % columns); left > 0; i++, j = 0)             \
                for (; j < columns && left > 0; j++, left--)                                                   \
                    name##_item(&items, i, j);                                                                 \
        }                                                                                                      \
    }
OPERATIONS(X)
#undef X

void kernels_install(Backend *table) {
#define X(name, Items, team) table->run[OPERATION_##name] = run_##name;
    OPERATIONS(X)
#undef X
    table->packed_size = kernels_packed_size;
    table->pack = kernels_pack;
    table->matmul = kernels_matmul;
    table->dense = kernels_dense;
    table->attention = kernels_attention;
    table->correlate = kernels_correlate;
}
