#include "lib/elf/search/downloads.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <unistd.h>

/* The library is loaded on demand, because it brings curl and TLS into the process. */
struct downloads {
    const struct file_search *search;
    struct download_progress progress;
    debuginfod_client *client;
    int log;
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
    __typeof__(debuginfod_find_executable) *find_executable;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_set_verbose_fd) *set_verbose_fd;
};

/* For the progress function, which has no pointer to debuginfod_get_user_data without this. */
static _Thread_local struct downloads *current;

static void show(struct downloads *downloads, int stage)
{
    downloads->progress.stage = stage;
    if (downloads->search->show_download)
        downloads->search->show_download(downloads->search->context, &downloads->progress);
}

/* While the total is unknown, `done` may count turns of the library's loop. */
static int note_progress(debuginfod_client *client G_GNUC_UNUSED, long done, long total)
{
    current->progress.bytes = total > 0 ? CLAMP(done, 0, total) : 0;
    current->progress.total_bytes = MAX(total, 0);
    show(current, DOWNLOAD_GOES_ON);
    return 0;
}

static bool load_library(struct downloads *downloads)
{
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
#define LOAD(name) (downloads->name = dlsym(library, "debuginfod_" #name))
    return library && LOAD(begin) && LOAD(end) && LOAD(find_debuginfo) && LOAD(find_executable) &&
           LOAD(set_progressfn) && LOAD(set_verbose_fd);
#undef LOAD
}

struct downloads *downloads_create(const struct file_search *search, GError **error)
{
    struct downloads downloads = {.search = search};
    if (!load_library(&downloads)) {
        failure_set(error, 0, "cannot load libdebuginfod: %s", dlerror());
        return NULL;
    }
    /* The progress function cannot enforce the timeout: 0.188 caches that as "no such file". */
    g_autofree char *seconds = g_strdup_printf("%u", search->download_timeout_s);
    g_setenv(DEBUGINFOD_MAXTIME_ENV_VAR, seconds, true);
    g_setenv(DEBUGINFOD_URLS_ENV_VAR, search->debuginfod_urls, true);
    downloads.client = downloads.begin();
    if (!downloads.client) {
        failure_set(error, 0, "cannot start a debuginfod client");
        return NULL;
    }
    downloads.set_progressfn(downloads.client, note_progress);
    /* On a timeout, 0.188 prints to its log even if it has none, and glibc then leaks a buffer. */
    downloads.log = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (!g_getenv(DEBUGINFOD_VERBOSE_ENV_VAR))
        downloads.set_verbose_fd(downloads.client, downloads.log);
    return g_memdup2(&downloads, sizeof downloads);
}

void downloads_destroy(struct downloads *downloads)
{
    if (!downloads)
        return;
    downloads->end(downloads->client);
    close(downloads->log);
    g_free(downloads);
}

char *downloads_fetch(struct downloads *downloads, enum download_kind kind, const char *build_id,
                      const char *module_path, GError **error)
{
    char *path = NULL;
    current = downloads;
    downloads->progress = (struct download_progress){kind, .module_path = module_path};
    show(downloads, DOWNLOAD_STARTS);
    int result = (kind == DOWNLOAD_BINARY ? downloads->find_executable : downloads->find_debuginfo)(
        downloads->client, (const void *)build_id, 0, &path);
    show(downloads, DOWNLOAD_ENDS);
    current = NULL;
    if (result >= 0)
        close(result);
    else if (result == -ETIME)
        failure_set(error, 0, "debuginfod timed out on %s (see --debuginfod-timeout)", module_path);
    else if (result != -ENOENT)
        failure_set(error, -result, "debuginfod failed on %s", module_path);
    return result >= 0 ? path : NULL;
}
