/* What tdf-train does. */
#pragma once

#include "training/settings.h"

int train_run(const TrainSettings *settings); /* gives the exit status */
