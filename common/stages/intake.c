#include "stages/intake.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "stages/passes.h"

Piece piece_describe(const Piece *piece) {
    Piece copy = *piece;
    copy.record = (Record){};
    record_copy_metadata(&copy.record, &piece->record);
    copy.name = piece->name ? text_copy(piece->name) : nullptr;
    return copy;
}

void piece_destroy(Piece *piece) {
    record_destroy(&piece->record);
    free(piece->name);
    *piece = (Piece){};
}

/* Whether the record is the result of one sample. Threading starts afresh from each record. */
static bool is_sample(const Settings *settings, const Record *record) {
    return kind_of(record) > KIND_EMBEDDING && record_get(record, "sample") && !passes_thread(settings);
}

/* An error record has lost its sequence, and its count of samples. */
static bool follows(const Record *record, const Record *previous) {
    const char *sequence = record_get(record, "sequence"), *before = record_get(previous, "sequence");
    return text_equal(record_get(record, "id"), record_get(previous, "id")) &&
           (!sequence || !before || text_equal(sequence, before)) &&
           record_integer(record, "sample", 1) > record_integer(previous, "sample", 1);
}

/* Reads the input's next record, and tells whether it begins a sequence. */
static bool read_any(Intake *intake, Piece *piece) {
    const Settings *settings = intake->settings;
    *piece = (Piece){};
    const Record *record = &piece->record;
    piece->arrival = source_read(&intake->source, &piece->record);
    intake->ended = piece->arrival.last;
    bool sampled = is_sample(settings, record), begins = !sampled || !follows(record, &intake->previous);
    piece->sequence = intake->sequence += begins;
    piece->completes = !sampled || (kind_of(record) != KIND_ERROR && record_integer(record, "sample", 1) >=
                                                                         record_integer(record, "samples", 1));
    piece->is_whole = begins && piece->completes;
    record_destroy(&intake->previous);
    if (!piece->completes)
        record_copy_metadata(&intake->previous, record);
    Range range = settings->encode.range;
    piece->length = (int)strlen(record_get_or(record, "sequence", ""));
    if (range.first && range.last <= piece->length)
        piece->length = range.last - range.first + 1;
    piece->cost = shards_cost(piece->length);
    return begins;
}

static bool can_read_twice(Texts paths) {
    struct stat status;
    for (int k = 0; k < paths.count; k++)
        if (text_equal(paths.items[k], "-") || (stat(paths.items[k], &status) == 0 && !S_ISREG(status.st_mode)))
            return false;
    return paths.count > 0;
}

/* Gives the number of sequences, and the cost of each. */
static int64_t survey(const Intake *intake, int64_t **costs) {
    Intake scout = *intake;
    int64_t count = 0;
    while (!scout.ended) {
        Piece piece;
        if (read_any(&scout, &piece) || !count)
            *APPEND(*costs, count) = 0;
        (*costs)[count - 1] += piece.cost;
        piece_destroy(&piece);
    }
    record_destroy(&scout.previous);
    return count;
}

static int own_shard(const Settings *settings) {
    return MAX(settings->shard.first, 1) - 1;
}

Intake intake_open(const Settings *settings) {
    char *before = settings->first > STAGE_ENCODE ? stage_tools(STAGE_ENCODE, settings->first - 1) : nullptr;
    Intake intake = {settings, .advice = before ? text_format("FASTA goes through %s first", before) : nullptr};
    free(before);
    intake.source = (Source){settings->inputs, .not_stream = intake.advice};
    bool plans = settings->shard.last > 1 || (settings->fold.outdir && !settings->quiet);
    int64_t *costs = nullptr, count = plans && can_read_twice(settings->inputs) ? survey(&intake, &costs) : 0;
    intake.shards = shards_create(MAX(settings->shard.last, 1), costs, count);
    for (int64_t k = 0; k < count; k++)
        intake.total += intake.shards.planned[k] == own_shard(settings);
    intake.total_cost = intake.shards.loads[own_shard(settings)];
    free(costs);
    return intake;
}

void intake_close(Intake *intake) {
    source_close(&intake->source);
    piece_destroy(&intake->ahead);
    record_destroy(&intake->previous);
    shards_destroy(&intake->shards);
    names_destroy(&intake->names);
    free(intake->name);
    free(intake->advice);
}

/* Every sequence takes a name, even another shard's or one that fails, so that the names follow from the input
 * alone. An input that cannot be read has no id, and is every shard's failure. */
static void begin_sequence(Intake *intake, const Piece *piece) {
    const Settings *settings = intake->settings;
    const char *id = record_get(&piece->record, "id");
    int shard = shards_assign(&intake->shards, piece->sequence - 1, piece->cost);
    intake->is_ours = shard == own_shard(settings) || !id;
    bool wanted =
        settings->fold.outdir || exports_wanted(&settings->exports) || settings->encode.evidence.alignments;
    bool several = settings->diffuse.samples > 1 || settings->fold.decoys > 1 ||
                   record_integer(&piece->record, "samples", 1) > 1;
    free(intake->name);
    intake->name = wanted && id ? names_reserve(&intake->names, id, several) : nullptr;
    if (intake->name && intake->is_ours)
        names_tell_change(id, "", intake->name);
}

static bool read_ours(Intake *intake, Piece *piece) {
    while (!intake->ended) {
        if (read_any(intake, piece))
            begin_sequence(intake, piece);
        piece->name = intake->name ? text_copy(intake->name) : nullptr;
        if (intake->is_ours)
            return true;
        piece_destroy(piece);
    }
    return false;
}

/* Only a shard reads ahead, to learn which record is its last: a pipe's next record may be minutes away. */
bool intake_read(Intake *intake, Piece *piece) {
    *piece = intake->ahead;
    intake->ahead = (Piece){};
    if (!piece->sequence && !read_ours(intake, piece))
        return false;
    if (intake->shards.count > 1)
        piece->arrival.last = !read_ours(intake, &intake->ahead);
    return true;
}
