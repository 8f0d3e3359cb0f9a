/* Every operation's item function. */
#pragma once

#include "tensor/elements/basic.h"
#include "tensor/elements/graph.h"
#include "tensor/elements/groups.h"
#include "tensor/elements/image.h"
#include "tensor/elements/trace.h"
