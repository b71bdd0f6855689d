/* Loads, runs and unloads code as the lines of its input say, and echoes each when it is done. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/stacks/generated.h"

enum {
    LIFETIME_SECONDS = 120,
    STOPS = 20,
};

static void *plugin;
static void (*work)(void);

/* It never sleeps here, so each time that it leaves its core of its own accord it was stopped. */
static long stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

KEEP_FRAME static void use_alpha(void)
{
    for (long end = stops() + STOPS; stops() < end;)
        work();
}

KEEP_FRAME static void use_omega(void)
{
    for (long end = stops() + STOPS; stops() < end;)
        work();
}

static void load(const char *path)
{
    plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    work = dlsym(plugin, "plugin_work");
}

/* On the test's FUSE server this open drops the file's pages. Only those in use come back. */
static void evict(const char *path)
{
    Dl_info plugin_info;
    CHECK(dladdr(work, &plugin_info));
    CHECK(madvise(plugin_info.dli_fbase, 3 * getpagesize(), MADV_RANDOM) == 0);
    CHECK(close(open(path, O_RDONLY | O_SYNC)) == 0);
    use_alpha();
}

KEEP_FRAME static void stay(void)
{
    for (;;)
        work();
}

/* Each function lies where the last did, and its name is appended to the perf map. */
static void generate(const char *name)
{
    static const code_unit code[] = {COUNT_DOWN(65535)};
    static void *page;
    page = page ?: load_code(NULL, code, sizeof code);
    work = page;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    CHECK(map);
    fprintf(map, "%p %zx %s\n", page, sizeof code, name);
    fclose(map);
}

int main(void)
{
    alarm(LIFETIME_SECONDS);
    say("ready");
    for (char line[256], number[16], word[16], argument[200]; fgets(line, sizeof line, stdin);) {
        CHECK(sscanf(line, "%15s %15s %199s", number, word, argument) >= 2);
        if (strcmp(word, "load") == 0)
            load(argument);
        else if (strcmp(word, "unload") == 0)
            dlclose(plugin);
        else if (strcmp(word, "evict") == 0)
            evict(argument);
        else if (strcmp(word, "stay") == 0)
            stay();
        else if (strcmp(word, "generate") == 0)
            generate(argument);
        else
            (strcmp(word, "alpha") == 0 ? use_alpha : use_omega)();
        say(number);
    }
    return 0;
}
