/* A record whose tensors are on the device: what one stage hands to the next. */
#pragma once

#include "tensor/context.h"

enum { JOB_MOST_TENSORS = 16 };

typedef struct {
    Tensor tensor;
    Array array; /* its name and shape in a record */
} JobTensor;

typedef struct {
    Record about;         /* the metadata */
    const Record *source; /* for a job that was read: its arrays go to the device when they are asked for */
    JobTensor tensors[JOB_MOST_TENSORS];
    int count;
} Job;

typedef struct Session Session; /* in stage.h */

Job job_from_record(const Record *record);
Job job_after(const Job *job); /* the same metadata, and no tensors */
void job_destroy(Job *job);

const char *job_sequence(const Job *job);
Tensor job_get(Context *c, const Job *job, const char *name);                  /* none if there is none */
void job_put(Context *c, Job *job, const char *name, Tensor tensor, int rank); /* of its last axes */
void job_put_shaped(Context *c, Job *job, Tensor tensor, Array array);

/* Releases every tensor made since `scope` but the job's. */
void job_keep(Context *c, const Job *job, Scope scope);

/* The record may borrow the tensors' memory, so it must go first. */
Record job_to_record(Context *c, const Job *job);
