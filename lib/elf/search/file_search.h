/* Where a report looks for binaries and debug files, beyond the usual places. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum download_kind {
    DOWNLOAD_DEBUG_FILE,
    DOWNLOAD_BINARY,
};

struct download_progress {
    enum download_kind kind;
    const char *module_path; /* of the module that the file is for */
    uint64_t bytes;
    uint64_t total_bytes; /* 0 while unknown */
    enum {
        DOWNLOAD_STARTS,
        DOWNLOAD_GOES_ON,
        DOWNLOAD_ENDS
    } stage;
};

/* All zero means the usual places alone, and no network. Lists end with NULL. */
struct file_search {
    const char *const *sysroots;
    const char *const *debug_directories;
    /* For a core file. Each is tried for every module, before any other place. Its reader has
     * already told the user of any binary that is missing. */
    const char *const *binaries;
    const char *debuginfod_urls; /* separated by spaces */
    unsigned download_timeout_s; /* for each file */
    void (*show_download)(void *context, const struct download_progress *progress);
    void *context;
    bool opens_nothing; /* use only the names in the recording */
};
