/* Stands in for the rest of this folder in a build without CUDA. */
#include "device/cuda.h"

const ectl_cuda_backend *ectl_cuda() {
    return nullptr;
}
