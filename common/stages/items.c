#include "stages/items.h"

#include <dirent.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/images.h"
#include "formats/kinds.h"
#include "formats/npz.h"

void item_destroy(Item *item) {
    record_destroy(&item->record);
    structure_destroy(&item->structure);
    free(item->stem);
    *item = (Item){};
}

bool item_is_structure(const Item *item) {
    return item->structure.id;
}

bool item_is_error(const Item *item) {
    return kind_of(&item->record) == KIND_ERROR;
}

const char *item_id(const Item *item) {
    return record_get_or(&item->record, "id", item->stem);
}

static int is_structure_file(const struct dirent *file) {
    return *file->d_name != '.' && structure_is_file_name(file->d_name);
}

static int is_geometry_file(const struct dirent *file) {
    const char *name = file->d_name;
    return *name != '.' && (text_ends(name, ".dist.png") || text_ends(name, ".npz") || text_ends(name, ".tdf"));
}

/* A folder stands for its structures or, if it has none, its geometries. */
static bool add_folder(Items *items, const char *path) {
    struct dirent **files = nullptr;
    int count = scandir(path, &files, is_structure_file, alphasort);
    if (count == 0) {
        free(files);
        count = scandir(path, &files, is_geometry_file, alphasort);
    }
    for (int k = 0; k < count; k++) {
        *APPEND(items->paths, items->count) =
            text_format("%s%s%s", path, text_ends(path, "/") ? "" : "/", files[k]->d_name);
        free(files[k]);
    }
    if (count >= 0)
        free(files);
    return count > 0;
}

/* The images of one geometry count once, so that maps/ID.*.png is one operand. */
static bool repeats_images(json_t *stems, const char *path) {
    char *stem = access(path, F_OK) == 0 ? images_stem(path) : nullptr;
    bool repeats = stem && json_object_get(stems, stem);
    if (stem)
        json_object_set_new_nocheck(stems, stem, json_true());
    free(stem);
    return repeats;
}

Items items_open(Texts operands) {
    Items items = {};
    json_t *stems = json_object();
    bool folders = false;
    for (int k = 0; k < MAX(operands.count, 1); k++) {
        const char *path = operands.count ? operands.items[k] : "-";
        if (!text_equal(path, "-") && add_folder(&items, path))
            folders = true;
        else if (!repeats_images(stems, path))
            *APPEND(items.paths, items.count) = text_copy(path);
    }
    json_decref(stems);
    items.one_file = items.count == 1 && !folders;
    return items;
}

static void close_input(Items *items) {
    input_close(items->input);
    items->input = nullptr;
}

void items_close(Items *items) {
    close_input(items);
    for (int k = 0; k < items->count; k++)
        free(items->paths[k]);
    free(items->paths);
    *items = (Items){};
}

static bool follows(Input *input, const char *magic) {
    const uint8_t *bytes;
    return input_peek(input, strlen(magic), &bytes) == strlen(magic) &&
           memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool open_input(Items *items, const char *path, Error *error) {
    struct stat file;
    if (text_equal(path, "-") && isatty(STDIN_FILENO))
        return error_set(error, "stdin is a terminal; give a file or a pipe (see --help)");
    if (!text_equal(path, "-") && stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        return error_set(error, "the folder %s has no .pdb, .cif, .ent, .dist.png, .npz or .tdf files", path);
    items->input = input_open(path, error);
    bool is_stream = items->input && safetensors_follows(items->input);
    items->stream = (StreamReader){.input = is_stream ? items->input : nullptr};
    items->structures = (StructureReader){.input = items->input};
    return items->input;
}

/* Images and archives are opened again, by name. */
static bool read_maps(const char *path, bool is_image, Item *item, Error *error) {
    struct stat file;
    if (text_equal(path, "-") || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return error_set(error, "a PNG or an .npz must be named as a file, not sent through a pipe");
    char *stem = images_stem(path);
    if (stem && strchr(item->stem, '.'))
        *strrchr(item->stem, '.') = '\0';
    if (is_image && !stem)
        error_report("%s is not named ID.PLANE.png, so it is read as a distance map with no angles", path);
    free(stem);
    if (!(is_image ? images_read : npz_read)(path, &item->record, error))
        return false;
    if (!record_get(&item->record, "id"))
        record_set(&item->record, "id", "%s", item->stem);
    return kind_check(&item->record, error);
}

static bool check_record(const Record *record, Error *error) {
    Kind kind = kind_of(record);
    if (kind == KIND_GEOMETRY || kind == KIND_ERROR)
        return kind == KIND_ERROR || kind_check(record, error);
    return error_set(error, "this is a record of kind %s, not a geometry or a model%s", kind_name(kind),
                     kind < KIND_GEOMETRY    ? "; the pipeline must go on to tdf-decode"
                     : kind == KIND_FEATURES ? "; the pipeline must go on to tdf-fold"
                                             : "");
}

/* Closes the input once it has no more to give. */
static ReadResult read_item(Items *items, const char *path, Item *item, Error *error) {
    ReadResult result;
    bool more = false, first = !items->stream.count && !items->structures.count;
    if (items->stream.input) {
        result = stream_read(&items->stream, &item->record, error);
        more = result == READ_OK && !stream_at_end(&items->stream);
        item->upstream = result == READ_OK && item_is_error(item);
        result = result == READ_OK && !check_record(&item->record, error) ? READ_ERROR : result;
    } else if (first && (follows(items->input, "\x89PNG") || follows(items->input, "PK\3\4"))) {
        result = read_maps(path, follows(items->input, "\x89PNG"), item, error) ? READ_OK : READ_ERROR;
    } else {
        result = structure_read(&items->structures, &item->structure, error);
        more = result == READ_OK && items->structures.line;
        if (result == READ_OK)
            record_set(&item->record, "id", "%s", item->structure.id);
    }
    item->lone = items->one_file && first && !more;
    if (!more)
        close_input(items);
    return result;
}

bool items_next(Items *items, Item *item) {
    for (ReadResult result = READ_END; result == READ_END;) {
        item_destroy(item);
        if (!items->input && items->next == items->count)
            return false;
        const char *path = items->paths[items->input ? items->next - 1 : items->next++];
        Error error;
        bool open = items->input || open_input(items, path, &error);
        item->stem = open ? input_stem(items->input) : text_copy(path);
        result = open ? read_item(items, path, item, &error) : READ_ERROR;
        if (result == READ_ERROR) {
            structure_destroy(&item->structure);
            kind_make_error(&item->record, error.message);
        }
    }
    return true;
}
