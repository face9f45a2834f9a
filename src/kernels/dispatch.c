#include "kernels/kernels.h"

extern const ectl_kernels ectl_kernels_avx512, ectl_kernels_avx2, ectl_kernels_neon,
    ectl_kernels_scalar;

constexpr int MOST_SETS = 3;

static size_t list_supported(const ectl_kernels *sets[MOST_SETS]) {
    size_t count = 0;
#if defined(__x86_64__)
    /* Every CPU with AVX2 and BMI2 has F16C, FMA and POPCNT too. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        sets[count++] = &ectl_kernels_avx512;
    if (avx2)
        sets[count++] = &ectl_kernels_avx2;
#elif defined(__aarch64__)
    sets[count++] = &ectl_kernels_neon;
#endif
    sets[count++] = &ectl_kernels_scalar;
    return count;
}

const char *ectl_isa(size_t index) {
    const ectl_kernels *sets[MOST_SETS];
    return index < list_supported(sets) ? sets[index]->name : nullptr;
}

const ectl_kernels *ectl_kernels_named(const char *isa) {
    const ectl_kernels *sets[MOST_SETS];
    size_t count = list_supported(sets);
    for (size_t i = 0; i < count; i++)
        if (!isa || strcmp(isa, sets[i]->name) == 0)
            return sets[i];
    return nullptr;
}
