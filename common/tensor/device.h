/* Chooses a back end by the name that a user gives. */
#pragma once

#include "tensor/backend.h"

/* Whether the name is auto, cpu, cuda or cuda:N. */
bool device_is_name(const char *name);

/* "auto" is the first GPU if there is one. If that cannot be used, stderr says why and the CPU serves. */
Backend *device_open(const char *name, Precision precision, Error *error);

/* The CUDA library's one entry, and what tells that it was built with the same table. */
typedef Backend *DeviceEntry(const char *version, int number, Precision precision, Error *error);

#define DEVICE_OPERATION(name, Items, team) " " #name
#define DEVICE_VERSION TDFOLD_VERSION OPERATIONS(DEVICE_OPERATION)
