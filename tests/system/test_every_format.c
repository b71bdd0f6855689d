/* What every view and format must do: keep hostile names as text, and survive a failed write. */
#include <pty.h>
#include <string.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "report.h"
#include "tests/support/binaries.h"

/* kind is a word by which a test finds the name again. */
#define HOSTILE(kind)                                                                              \
    "=" kind                                                                                       \
    "</script><injected>\"'`;, &x;]]>\ninjected\r\t\033[2J\033]0;x\a\xc2\x9b\xff\xe2\x80\xae\xc3"

#define SOURCE_PATH HOSTILE("folder") "/=source<injected>\"';,\ninjected\033[2J\xff.c"
#define MODULE_PATH HOSTILE("folder") "/=module<injected>\"';,\ninjected\033[2J\xff"

/* A program whose own name, whose source's name and whose source's text are hostile. */
static uint64_t add_module(struct synthetic *recording, uint64_t *address)
{
    assert_int_equal(g_mkdir_with_parents(HOSTILE("folder"), 0700), 0);
    const char *source = scratch_keep(g_canonicalize_filename(SOURCE_PATH, NULL));
    const char *module = scratch_keep(g_canonicalize_filename(MODULE_PATH, NULL));
    const char *text =
        "int main(void) {} /* =text</script><injected>\"\033[2J\xff\xe2\x80\xae */\n";
    const char *program =
        scratch_printf("#line 1 \"%s\"\n%s", (char *)scratch_keep(g_strescape(source, NULL)), text);
    write_bytes_to(source, text, strlen(text));
    write_bytes_to("main.c", program, strlen(program));
    run("gcc", "-g", "-w", "-o", "main", "main.c");
    assert_int_equal(link("main", module), 0);
    *address = address_of("main", "main", NULL);
    return emit(recording, RECORD_MODULE, .module = {MODULE_FILE, module, build_id_of("main")});
}

static void record_hostile_names(void)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    emit(recording, RECORD_PROCESS,
         .process = {1, 100, .cores = 2, .name = HOSTILE("process"), HOSTILE("command")});
    emit(recording, RECORD_THREAD, .thread = {1, 1, 100, HOSTILE("thread")});
    uint64_t address, module = add_module(recording, &address);
    uint64_t function =
        emit(recording, RECORD_FUNCTION, .function = {module, address, 4, HOSTILE("function")});
    uint64_t location = emit(recording, RECORD_LOCATION, .location = {module, function, 0});
    uint64_t stack = synthetic_frame(recording, synthetic_frame(recording, 0, location), location);
    uint64_t call = emit(recording, RECORD_CALL, .call = {HOSTILE("call")});
    uint64_t object =
        emit(recording, RECORD_OBJECT, .object = {OBJECT_DESCRIPTOR, 1, 3, HOSTILE("object")});
    emit(recording, RECORD_SAMPLE,
         .sample = {synthetic_thread(recording, HOSTILE("thread")), THREAD_SLEEPING, stack,
                    .call = call, .object = object});
    for (int count = 0; count < 100; count++)
        synthetic_run(recording, stack, 10000);
    synthetic_end(recording);
}

/* Nothing in it can move a terminal's cursor, or reorder what it shows. */
static void check_plain(const char *text)
{
    assert_true(g_utf8_validate(text, -1, NULL));
    for (const char *next = text; *next; next = g_utf8_next_char(next))
        if (g_unichar_iscntrl(g_utf8_get_char(next)) && next[*next == '\r'] != '\n')
            fail_test("a control character is at byte %td of:\n%s\n", next - text, text);
    assert_lacks(text, "\xe2\x80\xae");
    assert_lacks(text, "\ninjected");
}

static void check_csv(const char *text)
{
    static const char field[] = "(?:\"(?!=)(?:[^\"\r\n]|\"\")*+\"|(?!=)[^\",\r\n]*+)";
    size_t commas = 0;
    for (const char *next = text; *next && *next != '\r'; next++)
        commas += *next == ',';
    assert_matches(text, scratch_printf("\\A(?:%s(?:,%s){%zu}\r\n)+\\z", field, field, commas));
}

static void check_json(const char *text)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    bool valid = yajl_parse(parser, (const unsigned char *)text, strlen(text)) == yajl_status_ok &&
                 yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    assert_true(valid);
}

static void check_folded(const char *text)
{
    assert_matches(text, "\\A(?:=[^;\n]+;=function[^;\n]+(?:;=function[^;\n]+)? \\d+\n)+\\z");
}

static void check_html(const char *text)
{
    assert_lacks(text, "<injected");
}

static void check_svg(const char *text)
{
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&(GMarkupParser){0}, 0, NULL, NULL);
    assert_true(g_markup_parse_context_parse(parser, text, -1, NULL) &&
                g_markup_parse_context_end_parse(parser, NULL));
    assert_lacks(text, "<injected");
}

static void check_callgrind(const char *text G_GNUC_UNUSED)
{
    assert_string_equal(run("callgrind_annotate", "--auto=no", "out")->errors, "");
}

static const struct format_rule {
    const char *name;
    void (*check)(const char *text);
    const char *kinds;   /* of the names that it must show; for a view, all views together */
    const char *decoder; /* a command that makes text of a binary format */
    bool shows_view;
} rules[] = {
    {"text", check_plain, "command thread function module source object", .shows_view = true},
    {"csv", check_csv, "thread function module source object", .shows_view = true},
    {"json", check_json, "command thread function module source object", .shows_view = true},
    {"folded", check_folded, "function"},
    {"html", check_html, ""}, /* it packs them, and only a browser can see them */
    {"svg", check_svg, "function"},
    {"pprof", check_plain, "process thread function module source call object",
     "go tool pprof -raw out"},
    {"speedscope", check_json, "command process thread function source"},
    {"firefox", check_json, "command process thread function module source call object"},
    {"callgrind", check_callgrind, "command function module source"},
};

static const struct format_rule *rule_for(const char *format)
{
    for (size_t index = 0; index < G_N_ELEMENTS(rules); index++)
        if (g_str_equal(rules[index].name, format))
            return &rules[index];
    fail_test("the format %s has no rule here\n", format);
}

static const char *checked_report(const struct format_rule *rule, const char *options)
{
    const char *command = scratch_printf("exec $0 report -f %s %s -o out", rule->name, options);
    check_plain(run("sh", "-c", command, STOPFRAME)->errors);
    const char *text = rule->decoder ? shell(rule->decoder) : scratch_read("out", NULL);
    check_plain(text);
    rule->check(text);
    return text;
}

static void check_format(const struct format_rule *rule)
{
    print_message("%s\n", rule->name);
    const char *all = "";
    for (const char *const *options =
             ARGUMENTS("--mode cpu --group-by thread", "--mode wait --group-by process");
         *options; options++) {
        if (!rule->shows_view)
            all = scratch_printf("%s%s", all, checked_report(rule, *options));
        for (const char *const *view = report_view_names(); rule->shows_view && *view; view++)
            all = scratch_printf("%s%s", all,
                                 checked_report(rule, scratch_printf("%s -v %s", *options, *view)));
    }
    g_auto(GStrv) kinds = g_strsplit(rule->kinds, " ", -1);
    for (char **kind = kinds; *kind; kind++)
        assert_matches(all, scratch_printf("=%s(?:<|&lt;|\\\\u003c)", *kind));
}

TEST(names_stay_text_in_every_format_and_view)
{
    record_hostile_names();
    for (const char *const *format = report_format_names(); *format; format++)
        check_format(rule_for(*format));
    for (const char *const *format = ARGUMENTS("text", "csv", "json"); *format; format++)
        assert_contains(checked_report(rule_for(*format), "-v lines --function func"), "=text<");
}

/* All that a report writes to a terminal, less its own colours. */
static const char *on_terminal(int status, const char *options)
{
    int master, slave;
    struct termios raw = {0};
    cfmakeraw(&raw);
    assert_int_equal(openpty(&master, &slave, NULL, &raw, &(struct winsize){.ws_col = 200}), 0);
    struct child *child = start("sh", "-c", "exec >$2 2>&1 9>opened \"$0\" report $1", STOPFRAME,
                                options, ttyname(slave));
    await(unlink("opened") == 0);
    close(slave);
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[4096];
    for (ssize_t length; (length = read(master, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, length);
    close(master);
    child_expect(child, status);
    g_autoptr(GRegex) colours = g_regex_new("\033\\[[0-9;]*m", G_REGEX_RAW, 0, NULL);
    return scratch_keep(g_regex_replace(colours, text->str, (gssize)text->len, 0, "", 0, NULL));
}

static void check_terminal(int status, const char *options)
{
    const char *text = on_terminal(status, options);
    assert_string_not_equal(text, "");
    check_plain(text);
}

TEST(names_stay_text_on_a_terminal)
{
    record_hostile_names();
    for (const char *const *view = report_view_names(); *view; view++) {
        check_terminal(0, scratch_printf("-v %s", *view));
        check_terminal(0, scratch_printf("-v %s --mode wait", *view));
    }
    for (const char *const *format = report_format_names(); *format; format++)
        if (!rule_for(*format)->decoder)
            check_terminal(0, scratch_printf("-f %s", *format));
    check_terminal(0, "-v lines --function func --asm");
    check_terminal(1, "-v lines --function missing");
    shell("cat /bin/sh >main");
    const char *warned = on_terminal(0, "");
    assert_matches(warned, "warning: .*=module.* is not the file that was recorded");
    check_plain(warned);
}

TEST(a_binary_format_is_not_written_to_a_terminal)
{
    record_hostile_names();
    for (const char *const *way = ARGUMENTS("-f pprof", "-f pprof -o /dev/stdout"); *way; way++)
        assert_matches(on_terminal(1, *way),
                       "\\Astopframe: will not write .* to a terminal.*\n\\z");
}

/* prlimit counts bytes, so the limit falls in the middle of even the smallest file. */
TEST(a_failed_write_leaves_the_old_file_in_every_format)
{
    record_hostile_names();
    shell("mkdir files; echo good >files/old");
    for (const char *const *format = report_format_names(); *format; format++) {
        assert_contains(
            run_expecting(1, STOPFRAME, "report", "-f", *format, "-o", "/dev/full")->errors,
            "cannot write /dev/full: No space left on device");
        for (const char *const *path = ARGUMENTS("files/old", "files/new"); *path; path++)
            assert_matches(run("sh", "-c",
                               "(prlimit --fsize=40 $0 report -f $1 -o $2; echo $?) 2>&1 | cat",
                               STOPFRAME, *format, *path)
                               ->output,
                           scratch_printf("cannot write %s: File too large\n1\n\\z", *path));
        assert_string_equal(shell("ls -A files; cat files/old"), "old\ngood\n");
    }
}

int main(void)
{
    g_setenv("LC_ALL", "C.UTF-8", true);
    g_setenv("TERM", "xterm", true);
    const struct CMUnitTest tests[] = {
        scratch_test(names_stay_text_in_every_format_and_view),
        scratch_test(names_stay_text_on_a_terminal),
        scratch_test(a_binary_format_is_not_written_to_a_terminal),
        scratch_test(a_failed_write_leaves_the_old_file_in_every_format),
    };
    return run_test_group(tests);
}
