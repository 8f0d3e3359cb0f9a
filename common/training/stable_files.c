#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "formats/output.h"
#include "formats/stream.h"
#include "training/stable_course.h"

static const char TEXT_LORA_FILE[] = "lora/text/adapter_model.safetensors",
                  UNET_FILE[] = "unet/diffusion_pytorch_model.safetensors",
                  VAE_FILE[] = "vae/diffusion_pytorch_model.safetensors";
#define MAP_LORA_FILE "lora/%s/pytorch_lora_weights.safetensors"

char *stable_files_owner(Plane map) {
    return text_format("%s/", geometry_plane_name(map));
}

char *stable_files_result(const Trainer *t) {
    unsigned parts = ((StableCourse *)t->state)->parts;
    return parts == PART(UNET_LORA)
               ? text_format("%s/" MAP_LORA_FILE, t->settings->output, geometry_plane_name(PLANE_DIST))
               : text_format("%s/%s", t->settings->output,
                             parts & PART(TEXT_LORA) ? TEXT_LORA_FILE
                             : parts & PART(VAE)     ? VAE_FILE
                                                     : UNET_FILE);
}

/* A path in the output. If it is a link to the model's own file, the link goes, so that the file is safe. */
static char *claim(const Trainer *t, const char *name) {
    char *path = text_format("%s/%s", t->settings->output, name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        unlink(path);
    return path;
}

/* Destroys the record. */
static bool write_record(const Trainer *t, Record *record, bool filled, const char *name, Error *error) {
    char *path = claim(t, name);
    record_set(record, "format", "pt");
    bool done = filled && stream_save(record, path, error);
    free(path);
    record_destroy(record);
    return done;
}

/* The names keep the prefix that the model's own file has, which differs between versions of transformers. */
static bool save_text_lora(const Trainer *t, const Stable *s, Error *error) {
    bool nested = record_find(&s->text.file, "text_model.final_layer_norm.weight");
    Record lora = {};
    bool filled = plan_collect_factors(
        &t->plan, "", nested ? "base_model.model.text_model." : "base_model.model.", &lora, error);
    if (!write_record(t, &lora, filled, TEXT_LORA_FILE, error))
        return false;
    char *path = claim(t, "lora/text/adapter_config.json");
    Output output;
    bool opened = output_open(&output, path, error);
    free(path);
    if (opened)
        fprintf(output.file,
                "{\"peft_type\": \"LORA\", \"r\": %d, \"lora_alpha\": %d,\n"
                " \"target_modules\": [\"q_proj\", \"k_proj\", \"v_proj\", \"out_proj\"]}\n",
                t->settings->rank, t->settings->rank);
    return opened && output_close(&output, error);
}

static bool save_map_lora(const Trainer *t, Plane map, Error *error) {
    Record lora = {};
    char *owner = stable_files_owner(map), *name = text_format(MAP_LORA_FILE, geometry_plane_name(map));
    bool done =
        write_record(t, &lora, plan_collect_factors(&t->plan, owner, "unet.", &lora, error), name, error);
    free(owner);
    free(name);
    return done;
}

static bool save_whole(const Trainer *t, const Record *weights, const char *name, Error *error) {
    Record out = {};
    for (int k = 0; k < weights->count; k++)
        record_borrow(&out, weights->arrays[k]);
    return write_record(t, &out, plan_collect(&t->plan, &out, error), name, error);
}

/* Links the output to each file of one of the model's folders, where it has no file of its own. */
static bool link_folder(const Trainer *t, const char *folder, Error *error) {
    char *from = text_format("%s/%s", ((StableCourse *)t->state)->model->name, folder),
         *to = text_format("%s/%s", t->settings->output, folder);
    DIR *listing = opendir(from);
    bool done = !listing || output_make_folder(to, error);
    for (struct dirent *entry; listing && done && (entry = readdir(listing));) {
        char *source = text_format("%s/%s", from, entry->d_name),
             *link = text_format("%s/%s", to, entry->d_name);
        char *real = realpath(source, nullptr);
        bool wanted = real && (text_ends(source, ".json") ||
                               (text_ends(source, ".safetensors") &&
                                (*folder || text_equal(entry->d_name, "folder.safetensors"))));
        done = !wanted || symlink(real, link) == 0 || errno == EEXIST ||
               error_set(error, "cannot make the link %s: %s", link, strerror(errno));
        free(real);
        free(link);
        free(source);
    }
    if (listing)
        closedir(listing);
    free(from);
    free(to);
    return done;
}

bool stable_files_save(Trainer *t, Error *error) {
    static const char *const FOLDERS[] = {"",          "text_encoder", "unet",       "vae",        "scheduler",
                                          "lora/text", "lora/dist",    "lora/omega", "lora/theta", "lora/phi"};
    const StableCourse *p = t->state;
    const Stable *s = p->model->stable;
    bool done = (!(p->parts & PART(TEXT_LORA)) || save_text_lora(t, s, error)) &&
                (!(p->parts & PART(VAE)) || save_whole(t, &s->decoder.weights, VAE_FILE, error)) &&
                (!(p->parts & PART(UNET)) || save_whole(t, &s->denoiser.weights, UNET_FILE, error));
    for (Plane map = 0; done && p->parts & PART(UNET_LORA) && map < MAPS; map++)
        done = save_map_lora(t, map, error);
    for (int k = 0; done && k < COUNT(FOLDERS); k++)
        done = link_folder(t, FOLDERS[k], error);
    return done;
}
