#include "stages/contact_maps.h"

#include <stdlib.h>

#include "base/memory.h"
#include "networks/contacts.h"
#include "stages/couplings.h"
#include "stages/model.h"
#include "tensor/device.h"
#include "tensor/ops.h"

char *contact_maps_weights(Error *error) {
    return model_path("contacts", error);
}

/* Copies the tensor's last `rank` axes into the record. */
static void put(Context *c, Record *record, const char *name, Tensor t, int rank) {
    Array array = {name, TYPE_F32, rank, {}, nullptr};
    for (int axis = 0; axis < rank; axis++)
        array.shape[axis] = t.shape[AXES - rank + axis];
    if (!context_is_live(c))
        return;
    Error error;
    float *data = record_add(record, array, &error);
    if (data)
        op_copy_into(c, t, view_memory(data, TYPE_F32, t.shape[0], t.shape[1], t.shape[2]));
    else
        context_fail(c, "%s", error.message);
}

static void run(Context *c, const ContactNetwork *network, const Family *family, bool keep, Record *record) {
    Contacts contacts = contacts_run(c, network, family);
    put(c, record, "contacts", contacts.probabilities, 2);
    put(c, record, "odds", contacts.odds, 2);
    put(c, record, "hint_single", contacts.single, 2);
    put(c, record, "hint_pair", contacts.pair, 3);
    if (keep)
        put(c, record, "couplings",
            view_planes(view_slice(family->covariation, 2, PAIR_COUPLING + BLOCK_SCORE, 1)), 2);
}

/* The rehearsal comes before the couplings, so that a chain too long for the memory is refused at once. */
static bool predict(Context *c, const ContactNetwork *network, const Msa *msa, bool keep, Record *record,
                    Error *error) {
    int length = msa->length;
    Record scratch = {};
    Array features = {"covariation", TYPE_F32, 3, {length, length, PAIR_FEATURES}, nullptr};
    features.data = record_add(keep ? record : &scratch, features, error);
    float *query = NEW(float, length *AMINO_ACIDS);
    for (int i = 0; i < length; i++)
        if (msa->rows[i] != MSA_GAP)
            query[i * AMINO_ACIDS + msa->rows[i]] = 1;
    Family family = {view_memory(features.data, TYPE_F32, length, length, PAIR_FEATURES),
                     view_memory(record_find(record, "profile")->data, TYPE_F32, 1, length, AMINO_ACIDS),
                     view_memory(query, TYPE_F32, 1, length, AMINO_ACIDS)};
    bool done = features.data;
    if (done) {
        context_rehearse(c);
        run(c, network, &family, keep, record);
        done = context_reserve(c, error) && couplings_compute(msa, features.data, error);
    }
    if (done)
        run(c, network, &family, keep, record);
    free(query);
    record_destroy(&scratch);
    return done && context_check(c, error);
}

bool contact_maps_add(const Msa *msa, bool keep, Record *record, Error *error) {
    Backend *backend = device_open("cpu", PRECISION_F32, error);
    if (!backend)
        return false;
    ModelFile file = {.path = contact_maps_weights(error)};
    file.parameters = parameters_create(backend, &file.record);
    bool done = file.path && weights_open(file.path, &file.record, &file.digest, error);
    if (done) {
        ContactNetwork network;
        contacts_load(&network, &file.parameters);
        record_set(record, "hints_for", "%s", record_get_or(&file.record, "hints_for", ""));
        record_set(record, "hints_from", "%s", file.digest.hex);
        Context c = context_create(backend);
        done = model_check_file(&file, error) && predict(&c, &network, msa, keep, record, error);
        context_destroy(&c);
    }
    model_close_file(&file);
    backend->destroy(backend);
    return done;
}
