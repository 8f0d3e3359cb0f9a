/* Pairs the cysteines that can reach each other. */
#pragma once

#include "protein/target.h"

/* Sets the pose's partners, the easiest bonds first, and turns each pair's χ1 to close it. */
void disulfides_close(const Target *target, Pose *pose);
