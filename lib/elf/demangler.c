#include "lib/elf/demangler.h"

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora's place for it */
#endif
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/elf/symbols/symbol_table.h"
#include "lib/record/record.h"

enum {
    FIRST_BUDGET_NS = 500 * 1000 * 1000,
    SYMBOL_LIMIT_NS = 50 * 1000 * 1000,
    NS_PER_SYMBOL_BYTE = 200,
    FIRST_BUDGET_BYTES = 16 << 20,
    BYTES_PER_SYMBOL_BYTE = 8,
    MAX_SYMBOL_BYTES = 16 << 10,
    MAX_SCOPE_COPIES = 32 << 10,
};

struct demangler {
    struct text_pool *texts;
    GHashTable *names; /* by symbol */
    timer_t timer;
    bool has_timer;
    int64_t budget_ns;
    int64_t budget_bytes;
    size_t length;
    char name[RECORD_MAX_TEXT_BYTES + 1];
};

/* libiberty's callback interface keeps its state on the stack, so it can be left by a jump. */
static _Thread_local sigjmp_buf *volatile jump_target;

static void give_up(int signal_number G_GNUC_UNUSED)
{
    if (jump_target)
        siglongjmp(*jump_target, 1);
}

static void append(const char *text, size_t length, void *context)
{
    struct demangler *demangler = context;
    if (length > RECORD_MAX_TEXT_BYTES - demangler->length)
        siglongjmp(*jump_target, 1);
    memcpy(demangler->name + demangler->length, text, length);
    demangler->length += length;
}

struct demangler *demangler_create(struct text_pool *texts)
{
    struct demangler *demangler = g_new0(struct demangler, 1);
    demangler->texts = texts;
    demangler->names = g_hash_table_new(NULL, NULL);
    demangler->budget_ns = FIRST_BUDGET_NS;
    demangler->budget_bytes = FIRST_BUDGET_BYTES;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = gettid(); /* glibc has no public name for this field */
    demangler->has_timer = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &demangler->timer) == 0;
    return demangler;
}

void demangler_destroy(struct demangler *demangler)
{
    if (demangler->has_timer)
        timer_delete(demangler->timer);
    g_hash_table_unref(demangler->names);
    g_free(demangler);
}

/* libiberty refuses a C++ symbol of over 1,024 bytes, to spare the stack. It needs a few hundred
 * bytes there for each byte of symbol, and 64 for each pair of a template and a reference to a
 * template's parameter. Within these bounds, 8 MiB of stack suffice. */
static bool fits_the_stack(const char *symbol)
{
    size_t templates = 0, references = 0;
    for (const char *next = symbol; *next; next++) {
        templates += *next == 'I';
        references += (*next == 'R' || *next == 'O') && (next[1] == 'T' || next[1] == 'S');
    }
    return strlen(symbol) <= MAX_SYMBOL_BYTES && templates * references <= MAX_SCOPE_COPIES;
}

/* Rust comes first, because its older symbols are valid C++ too. */
static bool try_languages(struct demangler *demangler, const char *symbol)
{
    demangler->length = 0;
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, demangler))
        return true;
    demangler->length = 0;
    int options = DMGL_ANSI | (fits_the_stack(symbol) ? DMGL_NO_RECURSE_LIMIT : 0);
    return cplus_demangle_v3_callback(symbol, options, append, demangler);
}

static bool try_interruptibly(struct demangler *demangler, const char *symbol)
{
    sigjmp_buf target;
    volatile bool succeeded = false;
    if (sigsetjmp(target, false) == 0) {
        jump_target = &target;
        succeeded = try_languages(demangler, symbol);
    }
    jump_target = NULL;
    return succeeded && demangler->length > 0;
}

/* Returns the time that was left on the timer. */
static int64_t set_timer(struct demangler *demangler, long limit_ns)
{
    struct itimerspec setting = {.it_value.tv_nsec = limit_ns}, before = setting;
    if (demangler->has_timer)
        timer_settime(demangler->timer, 0, &setting, &before);
    return demangler->has_timer ? before.it_value.tv_nsec : SYMBOL_LIMIT_NS;
}

static bool try_within_budget(struct demangler *demangler, const char *symbol)
{
    size_t symbol_bytes = strlen(symbol);
    demangler->budget_ns += symbol_bytes * NS_PER_SYMBOL_BYTE;
    demangler->budget_bytes += symbol_bytes * BYTES_PER_SYMBOL_BYTE;
    if (demangler->budget_ns <= 0 || demangler->budget_bytes <= 0)
        return false;

    struct sigaction action = {.sa_handler = give_up, .sa_flags = SA_NODEFER}, old_action;
    sigset_t alarm, old_mask;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    sigaction(SIGVTALRM, &action, &old_action);
    pthread_sigmask(SIG_UNBLOCK, &alarm, &old_mask);
    set_timer(demangler, SYMBOL_LIMIT_NS);
    bool succeeded = try_interruptibly(demangler, symbol);
    demangler->budget_ns -= SYMBOL_LIMIT_NS - set_timer(demangler, 0);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    sigaction(SIGVTALRM, &old_action, NULL);

    if (succeeded)
        demangler->budget_bytes -= (int64_t)demangler->length;
    demangler->name[demangler->length] = 0;
    return succeeded;
}

bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* gfortran writes __module_MOD_procedure, where only _MOD_ is in upper case. */
static char *fortran_name(const char *symbol)
{
    static const char middle[] = "_MOD_";
    if (!g_str_has_prefix(symbol, "__") || !g_ascii_islower(symbol[2]))
        return NULL;
    const char *module = symbol + 2, *end = strstr(module, middle);
    if (!end || end[strlen(middle)] == 0 || g_ascii_isupper(end[strlen(middle)]) ||
        strcspn(module, G_CSET_A_2_Z) < (size_t)(end - module))
        return NULL;
    const char *procedure = end + strlen(middle);
    return g_strdup_printf("%.*s::%.*s", (int)(end - module), module, (int)strcspn(procedure, "."),
                           procedure);
}

/* NULL if the symbol is its own name. */
static char *translate(struct demangler *demangler, const char *symbol)
{
    static const char go_assembly_suffix[] = ".abi0";
    if (g_str_has_suffix(symbol, go_assembly_suffix) && symbol[0] != '.')
        return g_strndup(symbol, strlen(symbol) - strlen(go_assembly_suffix));
    if (!is_mangled(symbol))
        return fortran_name(symbol);
    return try_within_budget(demangler, symbol) ? g_strdup(demangler->name) : NULL;
}

/* Each of the names in `one/other@ifunc` is a symbol. */
static char *implementation_name(struct demangler *demangler, const char *symbol)
{
    g_autofree char *joined = g_strndup(symbol, strlen(symbol) - strlen(IFUNC_SUFFIX));
    g_auto(GStrv) names = g_strsplit(joined, "/", -1);
    for (char **name = names; *name; name++) {
        char *plain = translate(demangler, *name);
        if (plain) {
            g_free(*name);
            *name = plain;
        }
    }
    return *joined ? g_strjoinv("/", names) : NULL;
}

bool is_provisional(const char *symbol)
{
    return !*symbol || g_str_has_suffix(symbol, IFUNC_SUFFIX);
}

const char *demangle(struct demangler *demangler, const char *symbol)
{
    const char *name = g_hash_table_lookup(demangler->names, symbol);
    if (name)
        return name;
    const char *suffix = g_str_has_suffix(symbol, PLT_SUFFIX) ? PLT_SUFFIX : "";
    g_autofree char *stem = g_strndup(symbol, strlen(symbol) - strlen(suffix));
    g_autofree char *plain = g_str_has_suffix(stem, IFUNC_SUFFIX)
                                 ? implementation_name(demangler, stem)
                                 : translate(demangler, stem);
    name = plain ? text_pool_take(demangler->texts, g_strconcat(plain, suffix, NULL)) : symbol;
    g_hash_table_insert(demangler->names, (void *)symbol, (void *)name);
    return name;
}
