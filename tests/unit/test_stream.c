/* Seeded properties of the readers of streams, FASTA, lines and configurations. */
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "check.h"
#include "formats/checkpoint.h"
#include "formats/fasta.h"
#include "formats/kinds.h"
#include "formats/weights.h"
#include "protein/residues.h"

static uint64_t draws;

static int draw(int count) {
    return (int)(random_bits(11, draws++) % count);
}

static Input *input_of(const char *bytes, size_t size) {
    Error error;
    int descriptor = memfd_create("input", 0);
    CHECK(write(descriptor, bytes, size) == (ssize_t)size);
    char *path = text_format("/proc/self/fd/%d", descriptor);
    Input *input = input_open(path, &error);
    CHECK(input);
    free(path);
    close(descriptor);
    return input;
}

static ReadResult read_bytes(const char *bytes, size_t size, Record *record) {
    Error error;
    Input *input = input_of(bytes, size);
    ReadResult result = safetensors_read(input, record, &error);
    input_close(input);
    return result;
}

static Record random_record() {
    Record record = {};
    Error error;
    record_set(&record, "id", "\"quoted\" \\ é\t%d", draw(1000));
    for (int k = draw(5); k > 0; k--) {
        char name[] = {(char)('a' + k), '\0'};
        Array array = {name, (Type)draw(TYPES), .rank = draw(4)};
        for (int axis = 0; axis < array.rank; axis++)
            array.shape[axis] = draw(6);
        uint8_t *data = record_add(&record, array, &error);
        for (size_t n = 0; n < array_bytes(&array); n++)
            data[n] = (uint8_t)draw(256);
    }
    return record;
}

/* A record comes back as it was, no part of it passes for a record, and a changed byte does no harm. */
static void check_record() {
    Record record = random_record(), back = {};
    char *bytes;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);
    safetensors_write(file, &record);
    fclose(file);
    CHECK(read_bytes(bytes, size, &back) == READ_OK);
    CHECK(text_equal(record_get(&back, "id"), record_get(&record, "id")) && back.count == record.count);
    for (const Array *array = record.arrays; array < record.arrays + record.count; array++) {
        const Array *other = record_find(&back, array->name);
        CHECK(other && other->type == array->type && array_same_shape(array, other));
        CHECK(memcmp(array->data, other->data, array_bytes(array)) == 0);
    }
    CHECK(text_equal(weights_digest(&back).hex, weights_digest(&record).hex));
    record_destroy(&back);
    CHECK(read_bytes(bytes, 1 + draw((int)size - 1), &back) == READ_ERROR);
    for (int change = 0; change < 8; change++) {
        record_destroy(&back);
        bytes[draw((int)size)] = "0123456789-[],\"e"[draw(16)];
        if (read_bytes(bytes, size, &back) == READ_OK)
            weights_digest(&back); /* reads every byte that the header claims */
    }
    record_destroy(&back);
    record_destroy(&record);
    free(bytes);
}

/* Case, spaces and line ends anywhere leave a sequence as it is, across the reader's buffers too. */
static void check_fasta() {
    static const char *const BLANKS[] = {" ", "\n", "\r\n", "\r", "\t", "\xc2\xa0", " 120 "};
    char expected[3000] = "W", *bytes;
    size_t size;
    FILE *file = open_memstream(&bytes, &size);
    for (int i = 1, length = 1 + draw(COUNT(expected) - 1); i < length; i++)
        expected[i] = RESIDUE_LETTERS[draw(RESIDUE_KINDS)];
    for (int copy = 0; copy < 2; copy++) {
        fprintf(file, "\n>id%d words\r\n", copy);
        for (const char *letter = expected; *letter; letter++)
            fprintf(file, "%c%s", *letter | 32 * draw(2), draw(4) ? "" : BLANKS[draw(COUNT(BLANKS))]);
    }
    fclose(file);
    FastaReader reader = {.input = input_of(bytes, size)};
    Error error;
    for (int copy = 0; copy < 3; copy++) {
        Record record = {};
        CHECK(fasta_read(&reader, &record, &error) == (copy < 2 ? READ_OK : READ_END));
        CHECK(copy == 2 || text_equal(record_get(&record, "sequence"), expected));
        record_destroy(&record);
    }
    input_close(reader.input);
    free(bytes);
}

/* Lines come back whatever ends them, and wherever the reader's buffer does. */
static void check_lines() {
    static const char *const ENDS[] = {"\n", "\r\n", "\r"};
    int lengths[200];
    char *bytes;
    size_t size, length;
    FILE *file = open_memstream(&bytes, &size);
    for (int k = 0; k < COUNT(lengths); k++) {
        lengths[k] = k ? 1 + draw(draw(50) ? 600 : 200000) : (1 << 16) - 3 + draw(5);
        fprintf(file, "%*s%s", lengths[k], "a",
                k + 1 < COUNT(lengths) || draw(2) ? ENDS[draw(COUNT(ENDS))] : "");
    }
    fclose(file);
    Input *input = input_of(bytes, size);
    for (int k = 0; k < COUNT(lengths); k++) {
        const char *line = input_line(input, &length);
        CHECK(line && (int)length == lengths[k] && text_equal(line + length - 1, "a"));
    }
    CHECK(!input_line(input, &length));
    input_close(input);
    free(bytes);
}

static void check_configuration() {
    CheckpointPart part = {.config = json_loads("{\"a\": [2, \"0.25\", true, null]}", 0, nullptr)};
    static const double EXPECTED[] = {2, 0.25, 1, 7, 7};
    for (int k = 0; k < COUNT(EXPECTED); k++)
        CHECK(checkpoint_number(&part, "a", k, 7) == EXPECTED[k]);
    checkpoint_close(&part);
}

static void check_halves() {
    for (int bits = 0; bits < 1 << 16; bits++) {
        uint16_t half = (uint16_t)bits;
        int exponent = bits >> 10 & 31, mantissa = bits & 1023;
        double size = exponent == 31 ? (mantissa ? NAN : INFINITY)
                                     : ldexp(mantissa + (exponent ? 1024 : 0), MAX(exponent, 1) - 25);
        float value;
        array_to_floats(&(Array){.type = TYPE_F16, .data = &half}, 0, 1, &value);
        CHECK(isnan(size) ? isnan(value) : value == (bits >> 15 ? -size : size));
    }
}

int main() {
    for (int round = 0; round < 300; round++)
        check_record();
    for (int round = 0; round < 50; round++)
        check_fasta();
    for (int round = 0; round < 50; round++)
        check_lines();
    check_configuration();
    check_halves();
    return EXIT_SUCCESS;
}
