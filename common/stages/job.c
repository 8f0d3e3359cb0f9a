#include "stages/job.h"

#include <assert.h>

#include "base/text.h"
#include "tensor/ops.h"

Job job_from_record(const Record *record) {
    Job job = {.source = record};
    record_copy_metadata(&job.about, record);
    return job;
}

Job job_after(const Job *job) {
    Job next = {};
    record_copy_metadata(&next.about, &job->about);
    return next;
}

void job_destroy(Job *job) {
    record_destroy(&job->about);
}

const char *job_sequence(const Job *job) {
    return record_get(&job->about, "sequence");
}

Tensor job_get(Context *c, const Job *job, const char *name) {
    for (int k = 0; k < job->count; k++)
        if (text_equal(job->tensors[k].array.name, name))
            return job->tensors[k].tensor;
    const Array *array = job->source ? record_find(job->source, name) : nullptr;
    return array ? context_from_array(c, array) : (Tensor){};
}

void job_put_shaped(Context *c, Job *job, Tensor tensor, Array array) {
    assert(job->count < JOB_MOST_TENSORS);
    context_require(c, (int64_t)array_count(&array) == tensor_count(tensor), array.name);
    job->tensors[job->count++] = (JobTensor){op_contiguous(c, tensor), array};
}

void job_put(Context *c, Job *job, const char *name, Tensor tensor, int rank) {
    Array array = {.name = name, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        array.shape[axis] = tensor.shape[AXES - rank + axis];
    job_put_shaped(c, job, tensor, array);
}

void job_keep(Context *c, const Job *job, Scope scope) {
    Tensor kept[JOB_MOST_TENSORS];
    for (int k = 0; k < job->count; k++)
        kept[k] = job->tensors[k].tensor;
    context_keep(c, scope, kept, job->count);
}

Record job_to_record(Context *c, const Job *job) {
    Record record = {};
    record_copy_metadata(&record, &job->about);
    for (const JobTensor *t = job->tensors; t < job->tensors + job->count; t++)
        context_to_record(c, t->tensor, t->array, &record);
    return record;
}
