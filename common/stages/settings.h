/* What a pipeline tool's command line sets. Each stage's header has its own part and its option table. */
#pragma once

#include "formats/kinds.h"
#include "stages/diffuse.h"
#include "stages/encode.h"
#include "stages/exports.h"
#include "stages/features.h"
#include "stages/fold.h"

/* Stage n takes records of kind n and gives kind n + 1. */
typedef enum { STAGE_ENCODE, STAGE_DIFFUSE, STAGE_DECODE, STAGE_SCL, STAGE_FOLD, STAGES } Stage;

#define STAGE_NAMES "encode|diffuse|decode|scl|fold"

typedef struct {
    Stage first, last;           /* the stages to run */
    bool resumes;                /* a record that has passed some of them goes through the rest */
    const struct Passes *passes; /* tdf-predict's; else nullptr */
    Exporter *exporter;          /* for a tool that has EXPORT_OPTIONS */
    Texts inputs;
    Range shard; /* I and N, or zeros */
    bool overwrite;

    const char *output, *model, *device;
    Texts loras;
    int threads;
    Precision precision;
    bool quiet;

    EncodeSettings encode;
    DiffuseSettings diffuse;
    ExportSettings exports;
    FeatureSettings features;
    FoldSettings fold;
} Settings;

/* For an option table. */
#define SETTING(field) .offset = offsetof(Settings, field)

Settings settings_default(Stage first, Stage last);

extern const Option COMMON_OPTIONS[]; /* those of every stage */
extern const Option BATCH_OPTIONS[];  /* of the tools that have --outdir */
