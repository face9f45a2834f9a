#ifndef ECTL_DEVICE_MACHINE_H
#define ECTL_DEVICE_MACHINE_H

#include "base/team.h"
#include "kernels/kernels.h"

typedef struct ectl_backend ectl_backend;
typedef struct ectl_gpu ectl_gpu;

/* Who does a handle's work. Beside a GPU, the CPU still seals and checks the messages. */
typedef struct {
    const ectl_kernels *kernels;
    ectl_team *team;
    const ectl_backend *backend;
    ectl_gpu *gpu; /* NULL if the vectors are on the host */
} ectl_machine;

#endif
