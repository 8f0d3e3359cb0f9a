#include "stages/source.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/kinds.h"
#include "formats/msa_read.h"

void source_close(Source *source) {
    input_close(source->input);
    source->input = nullptr;
}

static bool open_next(Source *source, Error *error) {
    const char *path = source->paths.count ? source->paths.items[source->next_path] : "-";
    source->next_path++;
    if (source->not_stream && text_equal(path, "-") && isatty(STDIN_FILENO))
        return error_set(error, "stdin is a terminal; give a stream through a pipe or as a file (see --help)");
    if (msa_is_file_name(path)) /* read as FASTA, each of its thousands of rows would be a job or an error */
        return error_set(error, "%s is an alignment: give it to tdf-msa, or to tdf-predict's --msa", path);
    source->input = input_open(path, error);
    if (!source->input)
        return false;
    source->stream = (StreamReader){.input = source->input};
    source->fasta = (FastaReader){.input = source->input};
    const uint8_t *start;
    source->is_stream = safetensors_follows(source->input) || !input_peek(source->input, 1, &start);
    return source->is_stream || !source->not_stream ||
           error_set(error, "%s is not a stream, or is one that was cut; %s", input_name(source->input),
                     source->not_stream);
}

Arrival source_read(Source *source, Record *record) {
    Error error;
    bool read = source->input || open_next(source, &error);
    if (read && source->is_stream)
        read = stream_read(&source->stream, record, &error) == READ_OK;
    else if (read)
        read = fasta_read(&source->fasta, record, &error) == READ_OK;
    bool upstream = read && source->is_stream && kind_of(record) == KIND_ERROR;
    if (!read) {
        record_destroy(record);
        kind_make_error(record, error.message);
    }
    if (!read || (source->is_stream ? stream_at_end(&source->stream) : source->fasta.ended))
        source_close(source);
    return (Arrival){!source->input && source->next_path >= source->paths.count, upstream};
}
