#include "formats/signature.h"

#include <string.h>

#include "formats/npz.h"

static const char UTF16[] = "UTF-16 text; save it as UTF-8",
                  WEB_PAGE[] = "a web page, as a failed download leaves; fetch it again";

static const struct {
    const char *start, *meaning;
} SIGNATURES[] = {
    {"\xff\xfe", UTF16},
    {"\xfe\xff", UTF16},
    {"{\\rtf", "rich text; save it as plain text"},
    {"%PDF-", "a PDF document"},
    {"PK\3\4", "a zip archive, as Word documents and PyTorch checkpoints are"},
    {"BZh9", "compressed with bzip2; unpack it, or use gzip"},
    {"\3757zXZ", "compressed with xz; unpack it, or use gzip"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
    {NPY_MAGIC, "one NumPy array; distributions go in an .npz file, by name (see tdf-geom(1))"},
    {"<!DOCTYPE", WEB_PAGE},
    {"<!doctype", WEB_PAGE},
    {"<html", WEB_PAGE},
    {"version https://git-lfs", "a Git LFS pointer; run git lfs pull"},
};

const char *signature_describe(const uint8_t *start, size_t count) {
    for (int k = 0; k < COUNT(SIGNATURES); k++) {
        size_t length = strlen(SIGNATURES[k].start);
        if (count >= length && memcmp(start, SIGNATURES[k].start, length) == 0)
            return SIGNATURES[k].meaning;
    }
    return nullptr;
}
