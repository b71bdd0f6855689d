#include "symbolize/analysis/diff/stable_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
    RUST_HASH_DIGITS = 16
};

/* GCC's and LLVM's marks on a copy or a piece of a function. Go's names have dots of their own, as
 * in runtime.clone, so most marks count only with their number. */
static const struct mark {
    const char *text;
    bool needs_number;
} marks[] = {
    {".cold", false},       {".localalias", false}, {".isra", true},   {".constprop", true},
    {".part", true},        {".lto_priv", true},    {".clone", true},  {".llvm", true},
    {".specialized", true}, {".__uniq", true},      {".__part", true}, {".argelim", false},
    {".argprom", false},
};

/* Each of these takes the length of a name, and returns it without one ending, or as it was. */

static size_t without_text(const char *name, size_t length, const char *text)
{
    size_t bytes = strlen(text);
    return length > bytes && memcmp(name + length - bytes, text, bytes) == 0 ? length - bytes
                                                                             : length;
}

static size_t without_number(const char *name, size_t length)
{
    size_t start = length;
    while (start > 0 && g_ascii_isdigit(name[start - 1]))
        start--;
    return start < length && start > 1 && name[start - 1] == '.' ? start - 1 : length;
}

static size_t without_mark(const char *name, size_t length)
{
    size_t unnumbered = without_number(name, length);
    for (size_t index = 0; index < G_N_ELEMENTS(marks); index++) {
        size_t stem = without_text(name, unnumbered, marks[index].text);
        if (stem < unnumbered && (unnumbered < length || !marks[index].needs_number))
            return stem;
    }
    /* Linking may number a static function. In Go, main.init.0 and main.init.1 are two. */
    return unnumbered == strcspn(name, ".") ? unnumbered : length;
}

static size_t without_rust_hash(const char *name, size_t length)
{
    size_t start = length;
    while (start > 0 && g_ascii_isxdigit(name[start - 1]))
        start--;
    size_t stem = without_text(name, start, "::h");
    return length - start == RUST_HASH_DIGITS && stem < start ? stem : length;
}

char *stable_name(const char *name)
{
    const char *clone = strstr(name, " [clone .");
    size_t length = clone && clone > name ? (size_t)(clone - name) : strlen(name);
    for (size_t stem; (stem = without_mark(name, length)) < length;)
        length = stem;
    return g_strndup(name, without_rust_hash(name, length));
}
