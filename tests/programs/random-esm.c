/* Makes an ESM-2 of any size with seeded random weights, as Hugging Face files, and a model with an adapter
 * that fits it. tests/random-model wraps this. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/text.h"
#include "formats/output.h"
#include "formats/weights.h"

static void must(bool done, const Error *error) {
    if (!done) {
        error_report("%s", error->message);
        exit(EXIT_FAILURE);
    }
}

/* A vector if `columns` is 0. */
static void add(Record *record, const char *name, const char *suffix, int rows, int columns, float mean,
                float spread) {
    Error error;
    char *whole = text_format("%s.%s", name, suffix);
    Array array = {whole, TYPE_F32, columns ? 2 : 1, .shape = {rows, columns}};
    float *values = record_add(record, array, &error);
    must(values, &error);
    size_t count = array_count(&array);
#pragma omp parallel for
    for (size_t k = 0; k < count; k++)
        values[k] = mean + spread * (2 * random_uniform(record->count, k) - 1);
    free(whole);
}

/* A norm if `inputs` is 0. */
static void add_layer(Record *record, const char *prefix, const char *name, int outputs, int inputs) {
    char *whole = text_format("%s%s", prefix, name);
    add(record, whole, "weight", outputs, inputs, inputs ? 0 : 1, inputs ? 2 / sqrtf((float)inputs) : 0.2f);
    add(record, whole, "bias", outputs, 0, 0, 0.1f);
    free(whole);
}

static FILE *open_in(Output *output, const char *folder, const char *name) {
    Error error;
    char *path = text_format("%s/%s", folder, name);
    must(output_make_folder(folder, &error) && output_open(output, path, &error), &error);
    free(path);
    return output->file;
}

static void save(Record *record, const char *folder, const char *name) {
    Output output;
    Error error;
    safetensors_write(open_in(&output, folder, name), record);
    must(output_close(&output, &error), &error);
    record_destroy(record);
}

static void save_language(const char *folder, int width, int layers, int heads) {
    Record esm = {};
    record_set(&esm, "format", "pt");
    add(&esm, "esm.embeddings.word_embeddings", "weight", 33, width, 0, 1);
    add(&esm, "esm.encoder.layer.0.attention.self.rotary_embeddings", "inv_freq", width / heads / 2, 0, 0.5f,
        0.5f);
    add_layer(&esm, "esm.encoder.", "emb_layer_norm_after", width, 0);
    for (int n = 0; n < layers; n++) {
        char *prefix = text_format("esm.encoder.layer.%d.", n);
        static const char *const SQUARE[] = {"attention.self.query", "attention.self.key",
                                             "attention.self.value", "attention.output.dense"};
        for (int k = 0; k < COUNT(SQUARE); k++)
            add_layer(&esm, prefix, SQUARE[k], width, width);
        add_layer(&esm, prefix, "attention.LayerNorm", width, 0);
        add_layer(&esm, prefix, "LayerNorm", width, 0);
        add_layer(&esm, prefix, "intermediate.dense", 4 * width, width);
        add_layer(&esm, prefix, "output.dense", width, 4 * width);
        free(prefix);
    }
    save(&esm, folder, "model.safetensors");
    Output output;
    Error error;
    fprintf(
        open_in(&output, folder, "config.json"),
        "{\"model_type\": \"esm\", \"hidden_size\": %d, \"intermediate_size\": %d, \"num_hidden_layers\": %d,\n"
        " \"num_attention_heads\": %d, \"position_embedding_type\": \"rotary\", \"token_dropout\": true,\n"
        " \"emb_layer_norm_before\": false, \"layer_norm_eps\": 1e-5, \"vocab_size\": 33, \"pad_token_id\": "
        "1,\n"
        " \"mask_token_id\": 32}\n",
        width, 4 * width, layers, heads);
    must(output_close(&output, &error), &error);
}

int main(int argc, char **argv) {
    int64_t width, layers, heads;
    if (argc != 6 || !text_to_integer(argv[3], &width) || !text_to_integer(argv[4], &layers) ||
        !text_to_integer(argv[5], &heads)) {
        error_report("usage: random-esm MODEL FOLDER WIDTH LAYERS HEADS");
        return EXIT_USAGE;
    }
    Record model = {};
    Digest digest;
    Error error;
    must(weights_open(argv[1], &model, &digest, &error), &error);
    save_language(argv[2], (int)width, (int)layers, (int)heads);
    add_layer(&model, "adapter.", "maps", (int)record_find(&model, "adapter.maps.bias")->shape[0],
              (int)(layers * heads));
    add_layer(&model, "adapter.", "state", (int)record_find(&model, "adapter.state.bias")->shape[0],
              (int)width);
    save(&model, argv[2], "adapter.safetensors");
    return EXIT_SUCCESS;
}
