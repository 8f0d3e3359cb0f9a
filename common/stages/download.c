#include "stages/download.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONNECT_SECONDS = 20, STALL_SECONDS = 120, RANGE_NOT_SATISFIABLE = 416 };

typedef struct {
    Progress *progress;
    curl_off_t before; /* bytes from earlier tries */
} Transfer;

static int on_progress(void *given, curl_off_t total, curl_off_t got, curl_off_t, curl_off_t) {
    Transfer *transfer = given;
    progress_detail(transfer->progress, "%.0f of %.0f MB", 1e-6 * (double)(transfer->before + got),
                    1e-6 * (double)(transfer->before + total));
    return 0;
}

static void configure(CURL *curl, const char *url, FILE *file, Transfer *transfer, char *message) {
    const char *authorities = getenv("CURL_CA_BUNDLE") ? getenv("CURL_CA_BUNDLE") : getenv("SSL_CERT_FILE");
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tdfold/" TDFOLD_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message);
}

static CURLcode transfer_rest(CURL *curl, FILE *file, Transfer *transfer) {
    for (bool restarted = false;;) {
        fseeko(file, 0, SEEK_END);
        transfer->before = ftello(file);
        curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, transfer->before);
        CURLcode code = curl_easy_perform(curl);
        long status = 0;
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        if (code == CURLE_WRITE_ERROR || fflush(file))
            return CURLE_WRITE_ERROR;
        if (code == CURLE_OK || (transfer->before && status == RANGE_NOT_SATISFIABLE)) /* it is all here */
            return CURLE_OK;
        if (code == CURLE_RANGE_ERROR && !restarted) /* this server cannot resume */
            restarted = ftruncate(fileno(file), 0) == 0;
        else if (ftello(file) == transfer->before)
            return code;
    }
}

bool download_resume(const char *url, const char *path, Progress *progress, Error *error) {
    FILE *file = fopen(path, "abe");
    if (!file)
        return error_set(error, "cannot write %s: %s", path, strerror(errno));
    char message[CURL_ERROR_SIZE] = "";
    Transfer transfer = {.progress = progress};
    CURL *curl = curl_easy_init();
    CURLcode code = CURLE_FAILED_INIT;
    if (curl) {
        configure(curl, url, file, &transfer, message);
        code = transfer_rest(curl, file, &transfer);
    }
    if (code == CURLE_WRITE_ERROR)
        error_set(error, "cannot write %s: %s", path, strerror(errno));
    else if (code != CURLE_OK)
        error_set(error, "the download failed: %s", *message ? message : curl_easy_strerror(code));
    curl_easy_cleanup(curl);
    fclose(file);
    progress_erase(progress);
    return code == CURLE_OK;
}
