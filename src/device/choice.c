/* Which settings can run on a GPU. None of this touches one. */
#include <stdlib.h>

#include "base/status.h"
#include "device/cuda.h"

ectl_status ectl_device_named(const char *name, uint64_t dim, int *number, ectl_error *error) {
    static const char PREFIX[] = "cuda:";
    *number = -1;
    if (!name || strcmp(name, "cpu") == 0)
        return ECTL_OK;
    const char *digits = strncmp(name, PREFIX, strlen(PREFIX)) == 0 ? name + strlen(PREFIX) : "";
    const size_t length = strspn(digits, "0123456789");
    if (length == 0 || length > 4 || length != strlen(digits))
        return ECTL_FAIL(
            error, ECTL_BAD_ARGUMENT,
            "unknown device '%.64s'; choose cpu, or a GPU by its number, such as cuda:0", name);
    if (!ectl_cuda())
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "econtrol was built without CUDA; pip needs nvcc on the PATH, and CMake "
                         "-DECTL_CUDA=ON");
    if (dim > ECTL_MAX_GPU_DIM)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "on a GPU, the vector must have at most 2^32 entries");
    *number = (int)strtol(digits, nullptr, 10);
    return ECTL_OK;
}

ectl_status ectl_check_runs_on_gpu(const ectl_spec *spec, ectl_error *error) {
    const ectl_family *family = spec->family;
    if (family == &ectl_none || family == &ectl_topk || family == &ectl_lowrank ||
        family->quantiser)
        return ECTL_OK;
    return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                     "%s does not run on a GPU; lowrank and topk do, as do none and those that "
                     "round every entry",
                     family->item.name);
}
