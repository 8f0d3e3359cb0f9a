#include "formats/stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static bool check_place(StreamReader *reader, const Record *record, Error *error) {
    bool numbered = record_get(record, "index");
    int64_t version = record_integer(record, "version", 0),
            index = numbered ? record_integer(record, "index", -1) : 0;
    if (numbered && (version < 1 || version > STREAM_VERSION))
        return error_set(error, "its format is version %s, and this release reads up to version %d",
                         record_get_or(record, "version", "unknown"), STREAM_VERSION);
    if (index != reader->next_index)
        return error_set(error, "its index is %lld where %lld was due, so records are missing",
                         (long long)index, (long long)reader->next_index);
    reader->next_index = !numbered || text_equal(record_get(record, "last"), "true") ? 0 : index + 1;
    return true;
}

ReadResult stream_read(StreamReader *reader, Record *record, Error *error) {
    const char *name = input_name(reader->input);
    ReadResult result = safetensors_read(reader->input, record, error);
    if (result == READ_END && reader->count && !reader->next_index)
        return READ_END;
    if (result == READ_OK && check_place(reader, record, error)) {
        reader->count++;
        return READ_OK;
    }
    if (result != READ_END)
        error_prefix(error, "%s: the stream is cut or damaged at record %lld", name,
                     (long long)reader->count + 1);
    else if (reader->count)
        error_set(error, "%s: the stream is cut: it ends after record %lld, which is not marked as the last",
                  name, (long long)reader->count);
    else
        error_set(error, "%s is empty", name);
    return READ_ERROR;
}

bool stream_at_end(StreamReader *reader) {
    const uint8_t *next;
    Error error;
    return reader->count && !reader->next_index && !input_peek(reader->input, 1, &next) &&
           !input_failed(reader->input, &error);
}

bool stream_write(StreamWriter *writer, Record *record, bool last, Error *error) {
    record_set(record, "version", "%d", STREAM_VERSION);
    record_set(record, "index", "%lld", (long long)writer->next_index++);
    record_set(record, "last", "%s", last ? "true" : "false");
    safetensors_write(writer->output->file, record);
    return output_flush(writer->output, error);
}

bool stream_save(Record *record, const char *path, Error *error) {
    const char *slash = strrchr(path, '/');
    char *folder = text_format("%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    Output output;
    bool opened = output_make_folder(folder, error) && output_open(&output, path, error);
    free(folder);
    if (!opened)
        return false;
    bool done =
        stream_write(&(StreamWriter){.output = &output}, record, true, error) && output_close(&output, error);
    output_abandon(&output);
    return done;
}
