#include <stdlib.h>

#include "stages/fetch.h"
#include "stages/model.h"

#define AT(field) .offset = offsetof(Fetch, field)

static const Option OPTIONS[] = {
    {"from", "DIR", "take the files from this folder, and use no network", OPTION_TEXT, AT(from)},
    {"cache", "DIR", "where to keep them (default $TDFOLD_CACHE, else ~/.cache/tdfold)", OPTION_TEXT,
     AT(cache)},
    {"quiet", nullptr, "say nothing but errors", OPTION_FLAG, AT(quiet), .letter = 'q'},
    {},
};

int main(int argc, char **argv) {
    const Command command = {
        .name = "tdf-fetch",
        .operands = "[NAME|PATH]",
        .summary = "Download a model's language model (by default " DEFAULT_MODEL
                   "'s: 2.6 GB) from Hugging Face, check it, and prepare it for fast starts. Run it again to "
                   "resume or to repair.",
        .example = "tdf-fetch --from ~/esm2_t33_650M_UR50D",
        .tables = {OPTIONS},
    };
    Fetch fetch = {};
    Texts operands;
    int status;
    if (!options_parse(&command, argc, argv, &fetch, &operands, &status))
        return status;
    if (operands.count > 1)
        return options_misused(&command, "it takes one model");
    Error error;
    if (fetch_language(operands.count ? operands.items[0] : DEFAULT_MODEL, &fetch, &error))
        return EXIT_SUCCESS;
    error_report("%s", error.message);
    return EXIT_FAILURE;
}
