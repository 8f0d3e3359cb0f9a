#include "stages/stage.h"

#include <stdlib.h>

#include "base/text.h"

Job stage_run(Session *s, Stage stage, const Job *job, int sample) {
    Job next = job_after(job);
    Record *about = &next.about;
    kind_set(about, (Kind)(stage + 1));
    record_set(about, "model", "%s", s->model->name);
    record_unset(about, "lora");
    if (s->model->lora_count)
        record_set(about, "lora", "%s", s->model->lora_list);
    record_set(about, model_digest_key(stage), "%s", model_file(s->model, stage)->digest.hex);
    if (!text_equal(record_get(about, "precision"), "mixed")) /* f32 only if every stage was */
        record_set_choice(about, "precision", PRECISION_NAMES, s->settings->precision);
    if (stage == STAGE_DIFFUSE || !record_get(about, "sample"))
        record_set(about, "sample", "%d", sample);
    (stage < STAGE_SCL    ? s->model->kind->run[stage]
     : stage == STAGE_SCL ? features_run
                          : fold_run)(s, job, &next);
    return next;
}

char *stage_tools(Stage first, Stage last) {
    char *name = options_choice_name(STAGE_NAMES, first),
         *rest = first < last ? stage_tools(first + 1, last) : nullptr;
    char *tools = text_format("tdf-%s%s%s", name, rest ? " | " : "", rest ? rest : "");
    free(name);
    free(rest);
    return tools;
}
