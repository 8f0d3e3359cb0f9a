/* Chooses a back end by the name that a user gives. */
#pragma once

#include "tensor/backend.h"

/* Whether the name is auto, cpu, cuda or cuda:N. */
bool device_is_name(const char *name);

Backend *device_open(const char *name, Precision precision, Error *error);
