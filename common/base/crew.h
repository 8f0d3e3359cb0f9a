/* Pieces of work that run side by side, each on some of the cores, and end in the order of their starting. */
#pragma once

#include <pthread.h>

#include "base/common.h"

typedef struct Member Member;
typedef void CrewWork(Member *member, void *data);

typedef struct {
    int cores; /* with 0, the caller does each piece itself */
    int most_members;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int busy, members; /* cores in use; pieces that have not ended */
    Member *newest;
} Crew;

/* A piece that waits for its turn is still a member. */
Crew crew_create(int cores, int most_members);

/* Waits for one free core, and starts the work with that many OpenMP threads. So a wide piece shares its cores
 * for a while, where waiting for them all would leave some idle. */
void crew_start(Crew *crew, int threads, CrewWork *work, void *data);
void crew_wait(Crew *crew); /* for every piece to end; nothing is then left to destroy */

/* For the work, and harmless with nullptr. The first gives back all but that many cores. The second gives back
 * all, and returns when every earlier piece has ended. */
void crew_keep_cores(Member *member, int cores);
void crew_await_turn(Member *member);

/* For work that now needs a core, and could use `most`: it takes half of the idle ones, at least one, at once.
 */
void crew_take_cores(Member *member, int most);
