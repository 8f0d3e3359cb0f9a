#include "formats/chain_record.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"

static const float FINEST_UNIT = 0.001f, FURTHEST = 1e6f; /* Å */

/* The PDB calls its file of 1abc pdb1abc.ent. */
char *chain_record_id(const char *entry, const char *chain) {
    bool archived = strlen(entry) == strlen("pdb1abc") && text_starts(entry, "pdb") && entry[3] <= '9';
    char *ending = text_format("_%s", chain);
    bool named = !*chain || *chain == ' ' || text_ends(entry, ending);
    char *id = text_format("%s%s", archived ? entry + strlen("pdb") : entry, named ? "" : ending);
    free(ending);
    return id;
}

/* An atom is at origin + unit * its three shorts. */
typedef struct {
    Vec3 origin;
    float unit;
} Grid;

static Grid grid_around(const Chain *chain) {
    Vec3 low = vec3(INFINITY, INFINITY, INFINITY), high = vec3_scale(low, -1);
    for (const Residue *residue = chain->residues; residue < chain->residues + chain->length; residue++)
        for (int slot = 0; slot < RESIDUE_MOST_ATOMS; slot++) {
            Vec3 at = residue->atoms[slot];
            if (chain_has_atom(residue, slot)) {
                low = vec3(MIN(low.x, at.x), MIN(low.y, at.y), MIN(low.z, at.z));
                high = vec3(MAX(high.x, at.x), MAX(high.y, at.y), MAX(high.z, at.z));
            }
        }
    Vec3 size = vec3_sub(high, low);
    float reach = MAX(size.x, MAX(size.y, size.z)) / 2;
    return (Grid){vec3_along(low, size, 0.5f), MAX(FINEST_UNIT, reach / (INT16_MAX - 1))};
}

static int count_atoms(const Chain *chain) {
    int count = 0;
    for (int i = 0; i < chain->length; i++)
        count += __builtin_popcount(chain->residues[i].present);
    return count;
}

bool chain_record_fill(Record *record, const Chain *chain, Error *error) {
    Grid *grid = record_add(record, (Array){"grid", TYPE_F32, 1, {4}, nullptr}, error);
    uint16_t *present = record_add(record, (Array){"present", TYPE_U16, 1, {chain->length}, nullptr}, error);
    int32_t *numbers = record_add(record, (Array){"number", TYPE_I32, 1, {chain->length}, nullptr}, error);
    int16_t *atoms = record_add(record, (Array){"atoms", TYPE_I16, 2, {count_atoms(chain), 3}, nullptr}, error);
    if (!grid || !present || !numbers || !atoms)
        return false;
    *grid = grid_around(chain);
    char *letters = NEW(char, chain->length + 1);
    for (int i = 0; i < chain->length; i++) {
        const Residue *residue = &chain->residues[i];
        letters[i] = RESIDUE_LETTERS[residue->kind];
        present[i] = residue->present;
        numbers[i] = residue->number;
        for (int slot = 0; slot < RESIDUE_MOST_ATOMS; slot++) {
            float steps[3];
            vec3_store(steps, vec3_scale(vec3_sub(residue->atoms[slot], grid->origin), 1 / grid->unit));
            for (int axis = 0; axis < 3 && chain_has_atom(residue, slot); axis++)
                *atoms++ = (int16_t)lrintf(steps[axis]);
        }
    }
    kind_set(record, KIND_CHAIN);
    record_set(record, "sequence", "%s", letters);
    free(letters);
    return true;
}

/* The tensor's data if it has that type and size, and is aligned. */
static const void *data_of(const Record *record, const char *name, Type type, size_t count, Error *error) {
    const Array *array = record_find(record, name);
    if (array && array->type == type && array_count(array) == count &&
        (uintptr_t)array->data % array_type_size(type) == 0)
        return array->data;
    error_set(error, "a chain record needs '%s', here with %zu values of %s (see tdf-chains(1))", name, count,
              array_type_name(type));
    return nullptr;
}

static bool load_residues(const Record *record, Chain *chain, Error *error) {
    const uint16_t *present = data_of(record, "present", TYPE_U16, chain->length, error);
    const int32_t *numbers = present ? data_of(record, "number", TYPE_I32, chain->length, error) : nullptr;
    for (int i = 0; numbers && i < chain->length; i++) {
        Residue *residue = &chain->residues[i];
        residue->present = present[i];
        residue->number = CLAMP(numbers[i], INT32_MIN / 4, INT32_MAX / 4); /* so that differences fit */
        if (present[i] >> residue_type(residue->kind)->atom_count)
            return error_set(error, "'present' gives residue %d atoms that its kind lacks", i + 1);
    }
    return numbers;
}

static bool load_atoms(const Record *record, Chain *chain, Error *error) {
    const Grid *grid = data_of(record, "grid", TYPE_F32, 4, error);
    const int16_t *atoms = grid ? data_of(record, "atoms", TYPE_I16, 3 * count_atoms(chain), error) : nullptr;
    if (atoms && !(vec3_length(grid->origin) < FURTHEST && grid->unit > 0 && grid->unit * INT16_MAX < FURTHEST))
        return error_set(error, "'grid' is not an origin and a unit");
    for (Residue *residue = chain->residues; atoms && residue < chain->residues + chain->length; residue++)
        for (int slot = 0; residue->present >> slot; slot++)
            if (chain_has_atom(residue, slot)) {
                residue->atoms[slot] = vec3_along(grid->origin, vec3(atoms[0], atoms[1], atoms[2]), grid->unit);
                atoms += 3;
            }
    return atoms;
}

bool chain_record_load(const Record *record, Chain *chain, Error *error) {
    if (kind_of(record) != KIND_CHAIN)
        return error_set(error, "it holds '%.40s' records, not the 'chain' records of tdf-chains",
                         record_get_or(record, "kind", "unknown"));
    if (!kind_check(record, error))
        return false;
    *chain = chain_create(record_get(record, "sequence"));
    if (load_residues(record, chain, error) && load_atoms(record, chain, error))
        return true;
    chain_destroy(chain);
    return false;
}
