#include "networks/atoms.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protein/residues.h"
#include "tensor/ops.h"

/* An atom's row in the table of the covalent graph. A heavy atom has at most three heavy partners. */
enum {
    COLUMN_NAME,
    COLUMN_KIND,
    COLUMN_RESIDUE,
    COLUMN_BONDS,
    MOST_BONDS = 3,
    COLUMNS = COLUMN_BONDS + MOST_BONDS
};

static const float TEMPERATURE = 0.5f;

void atoms_load(AtomBranch *branch, Parameters *p) {
    parameters_enter(p, "folder.scl.atoms.");
    branch->atom = parameters_table(p, "atom");
    branch->residue = parameters_table(p, "residue");
    branch->query = parameters_linear(p, "query");
    branch->prior = parameters_linear(p, "prior");
    branch->layer_count = parameters_count(p, "layers.", ".weight", ATOMS_MOST_LAYERS);
    for (int n = 0; n < branch->layer_count; n++)
        branch->layers[n] = parameters_linear(p, NUMBERED("layers", n));
}

/* Indices [1, atoms, COLUMNS]; an unused bond is -1. */
static Tensor covalent_graph(Context *c, const char *sequence) {
    int length = (int)strlen(sequence), first = 0, previous = 0;
    int32_t *table = NEW(int32_t, (size_t)length * RESIDUE_MOST_ATOMS * COLUMNS);
    for (int i = 0; i < length; i++) {
        int kind = residue_kind(sequence[i]);
        const ResidueType *type = residue_type(kind);
        for (int slot = 0; slot < type->atom_count; slot++) {
            int32_t row[COLUMNS] = {(int32_t)type->atoms[slot], kind, i, -1, -1, -1},
                    *bond = row + COLUMN_BONDS;
            for (int other = 0; other < type->atom_count; other++)
                if (residue_bonded(type, slot, other))
                    *bond++ = first + other;
            if (slot == SLOT_N && i > 0)
                *bond = previous + SLOT_C;
            if (slot == SLOT_C && i + 1 < length)
                *bond = first + type->atom_count + SLOT_N;
            memcpy(table + (first + slot) * COLUMNS, row, sizeof row);
        }
        previous = first;
        first += type->atom_count;
    }
    Tensor graph = context_upload(c, view_memory(table, TYPE_I32, 1, first, COLUMNS));
    free(table);
    return graph;
}

Tensor atoms_run(Context *c, const AtomBranch *w, const char *sequence, Tensor node, Tensor edge,
                 Choices *drawn) {
    Scope scope = context_scope(c);
    Tensor graph = covalent_graph(c, sequence), bonds = view_slice(graph, 2, COLUMN_BONDS, MOST_BONDS);
    Tensor names = op_gather(c, w->atom, view_slice(graph, 2, COLUMN_NAME, 1));
    Tensor x = op_add(c, names, op_gather(c, w->residue, view_slice(graph, 2, COLUMN_KIND, 1)));
    for (int n = 0; n < w->layer_count; n++)
        x = op_dense(c, &(Dense){{x, op_gather(c, x, bonds)},
                                 .layer = &w->layers[n],
                                 .activation = ACTIVATION_SILU,
                                 .residual = x});

    /* These are [1, atoms, L]. */
    Tensor query = op_unit(c, op_linear(c, node, &w->query));
    Tensor similarity = op_product(c, op_unit(c, x), view_swapped(query));
    Tensor prior = op_copy(c, view_swapped(view_planes(op_linear(c, edge, &w->prior))));
    prior = op_gather(c, prior, view_slice(graph, 2, COLUMN_RESIDUE, 1));
    Tensor logits =
        op_blend(c, &(Blend){.terms = {{similarity, 4}, {prior, 1}}, .constant = -3, .into = prior});
    Blend choice = {.terms = {{logits, 1}}, .activation = ACTIVATION_SIGMOID, .into = logits};
    if (drawn) {
        drawn->logits = logits;
        choice.terms[0].scale = 1 / TEMPERATURE;
        choice.terms[1] =
            (Term){op_logistic_noise(c, 1, logits.shape[1], logits.shape[2], drawn->key), 1 / TEMPERATURE};
    }
    Tensor chosen = op_blend(c, &choice);

    Tensor count = op_sums(c, view_swapped(chosen));
    Tensor sum = op_product(c, view_swapped(chosen), x);
    return context_result(
        c, scope,
        op_blend(
            c,
            &(Blend){.terms = {{count, 1}}, .constant = 1, .activation = ACTIVATION_RECIPROCAL, .gate = sum}));
}
