#ifndef ECTL_DEVICE_HOST_SUM_H
#define ECTL_DEVICE_HOST_SUM_H

#include "device/backend.h"

void ectl_host_sum(const ectl_machine *machine, const ectl_sum *sum);

#endif
