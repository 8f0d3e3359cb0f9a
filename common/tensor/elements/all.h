/* Every operation's item function. */
#pragma once

#include "tensor/elements/backward.h"
#include "tensor/elements/backward_protein.h"
#include "tensor/elements/basic.h"
#include "tensor/elements/graph.h"
#include "tensor/elements/groups.h"
#include "tensor/elements/image.h"
#include "tensor/elements/loss.h"
#include "tensor/elements/trace.h"
