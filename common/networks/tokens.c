#include "networks/tokens.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

Tensor tokens_of(Context *c, const char *sequence, const char *alphabet) {
    int length = (int)strlen(sequence);
    int32_t *places = NEW(int32_t, length);
    for (int i = 0; i < length; i++)
        places[i] = (int32_t)(strchrnul(alphabet, sequence[i]) - alphabet);
    Tensor tokens = context_upload(c, view_memory(places, TYPE_I32, 1, length, 1));
    free(places);
    return tokens;
}
