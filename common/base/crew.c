#include "base/crew.h"

#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"

enum { STACK_BYTES = 8 << 20 }; /* the default is a quarter of this under `ulimit -s unlimited` */

struct Member {
    Crew *crew;
    Member *before; /* nullptr once this one has its turn */
    pthread_t thread;
    int threads, cores;
    CrewWork *work;
    void *data;
};

Crew crew_create(int cores, int most_members) {
    return (Crew){cores, most_members, PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

static void give_back(Crew *crew, int cores, int members) {
    pthread_mutex_lock(&crew->lock);
    crew->busy -= cores;
    crew->members -= members;
    pthread_cond_signal(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
}

static void join(Member **member) {
    if (*member)
        pthread_join((*member)->thread, nullptr);
    free(*member);
    *member = nullptr;
}

void crew_keep_cores(Member *member, int cores) {
    if (!member || member->cores <= cores)
        return;
    give_back(member->crew, member->cores - cores, 0);
    member->cores = cores;
}

void crew_take_cores(Member *member, int most) {
    if (!member)
        return;
    Crew *crew = member->crew;
    pthread_mutex_lock(&crew->lock);
    crew->busy -= member->cores;
    member->cores = MIN(MAX((crew->cores - crew->busy) / 2, 1), most);
    crew->busy += member->cores;
    pthread_mutex_unlock(&crew->lock);
    omp_set_num_threads(MAX(member->cores, 1));
}

void crew_await_turn(Member *member) {
    crew_keep_cores(member, 0);
    if (member)
        join(&member->before);
}

static void *serve(void *given) {
    Member *member = given;
    omp_set_num_threads(member->threads);
    member->work(member, member->data);
    crew_await_turn(member);
    give_back(member->crew, 0, 1);
    return nullptr;
}

static bool start_thread(Crew *crew, int threads, CrewWork *work, void *data) {
    pthread_mutex_lock(&crew->lock);
    while ((threads && crew->busy >= crew->cores) || crew->members >= crew->most_members)
        pthread_cond_wait(&crew->changed, &crew->lock);
    crew->busy += threads;
    crew->members++;
    pthread_mutex_unlock(&crew->lock);

    Member *member = NEW(Member, 1);
    *member = (Member){crew, crew->newest, .threads = MAX(threads, 1), threads, work, data};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool started = pthread_create(&member->thread, &attributes, serve, member) == 0;
    pthread_attr_destroy(&attributes);
    if (started) {
        crew->newest = member;
    } else {
        give_back(crew, threads, 1);
        free(member);
    }
    return started;
}

void crew_start(Crew *crew, int threads, CrewWork *work, void *data) {
    if (crew->cores && start_thread(crew, threads, work, data))
        return;
    crew_wait(crew);
    work(nullptr, data);
}

void crew_wait(Crew *crew) {
    join(&crew->newest);
}
