/* The state of PAIR_COURSE, which trains our own generator, its adapter and the folder, or LoRAs on them. */
#pragma once

#include "training/pair_step.h"

typedef struct {
    unsigned parts;
    Record generator_file, folder_file;
    bool folder_ships; /* so the result need not hold it */
    Record weights;    /* those of all the networks but ESM-2, with the model's metadata */
    Record head;
    Parameters parameters, head_parameters;
    PairNetworks networks;
} PairCourse;
