#include "tensor/cpu/cpu.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "tensor/cpu/state.h"
#include "tensor/host.h"

typedef struct {
    const char *name;
    void (*install)(Backend *table);
    bool usable, pairs;
} InstructionSet;

void kernels_install_portable(Backend *table);

#ifdef __x86_64__
#include <cpuid.h>

void kernels_install_avx512vnni(Backend *table), kernels_install_avx512(Backend *table);
void kernels_install_avxvnni(Backend *table), kernels_install_avx2(Backend *table);

static bool has_avx_vnni() {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & bit_AVXVNNI);
}
#endif

static InstructionSet usable_set(int rank) {
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
    bool vnni = avx512 && __builtin_cpu_supports("avx512vnni");
#endif
    const InstructionSet sets[] = {
#ifdef __x86_64__
        {"zen", kernels_install_avx512vnni, vnni && __builtin_cpu_is("amd"), .pairs = true},
        {"avx512vnni", kernels_install_avx512vnni, .usable = vnni},
        {"avx512", kernels_install_avx512, .usable = avx512},
        {"avxvnni", kernels_install_avxvnni, .usable = avx2 && has_avx_vnni()},
        {"avx2", kernels_install_avx2, .usable = avx2},
#endif
        {"portable", kernels_install_portable, .usable = true},
    };
    for (int k = 0; k < COUNT(sets); k++)
        if (sets[k].usable && rank-- == 0)
            return sets[k];
    return (InstructionSet){};
}

const char *cpu_instruction_set(int rank) {
    return usable_set(rank).name;
}

static size_t scratch_size(const Cpu *cpu) {
    return (size_t)(cpu->threads + 1) * SCRATCH_BYTES;
}

static void destroy(Backend *backend) {
    Cpu *cpu = (Cpu *)backend;
    memory_unmap(cpu->scratch, scratch_size(cpu));
    free(cpu);
}

Backend *cpu_create(const char *instruction_set, Precision precision, Error *error) {
    const char *wanted = instruction_set ? instruction_set : getenv("TDFOLD_CPU");
    InstructionSet set = usable_set(0);
    for (int rank = 1; wanted && *wanted && set.name && !text_equal(set.name, wanted); rank++)
        set = usable_set(rank);
    if (!set.name) {
        error_set(error, "TDFOLD_CPU is '%s', which is no instruction set of this processor (see tdfold(7))",
                  wanted);
        return nullptr;
    }
    Cpu *cpu = NEW(Cpu, 1);
    cpu->table = (Backend){.name = set.name,
                           .precision = precision,
                           .reads_bytes = precision == PRECISION_MIXED,
                           .destroy = destroy};
    cpu->threads = omp_get_max_threads();
    cpu->pairs = set.pairs;
    cpu->scratch = memory_map(scratch_size(cpu));
    host_use_memory(&cpu->table);
    set.install(&cpu->table);
    bool ready = cpu->scratch || error_set(error, "there is no memory for %d threads", cpu->threads);
    if (ready && set.install == kernels_install_portable)
        ready = (cpu->sgemm = openblas_load(error)) != nullptr;
    if (!ready)
        destroy(&cpu->table);
    return ready ? &cpu->table : nullptr;
}
