#include "protein/match.h"

#include "protein/geometry.h"

enum { NEARBY = 7 }; /* residues to each side */

void match_template(const Chain *query, const Chain *template, const int *partner, float *backbone,
                    float *match) {
    int length = query->length, aligned = 0, identical = 0;
    for (int i = 0; i < length; i++) {
        const Residue *other = partner[i] >= 0 ? &template->residues[partner[i]] : nullptr;
        if (!other || !geometry_can_measure(other))
            continue;
        bool same = other->kind == query->residues[i].kind;
        for (int slot = SLOT_N; slot <= SLOT_C; slot++)
            vec3_store(backbone + 9 * i + 3 * slot, other->atoms[slot]);
        match[i * MATCH_CHANNELS + MATCH_ALIGNED] = 1;
        match[i * MATCH_CHANNELS + MATCH_SAME] = same;
        for (int j = MAX(i - NEARBY, 0); same && j <= MIN(i + NEARBY, length - 1); j++)
            match[j * MATCH_CHANNELS + MATCH_SAME_NEARBY] += 1.0f / (2 * NEARBY + 1);
        aligned++;
        identical += same;
    }
    for (int i = 0; i < length; i++)
        match[i * MATCH_CHANNELS + MATCH_IDENTITY] = (float)identical / (float)MAX(aligned, 1);
}
