#include "symbolize/output/json_writer.h"

#include <glib.h>
#include <math.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "lib/base/printable.h"

struct json_writer {
    yajl_gen generator;
    FILE *stream;
    bool indent;
};

static void print(void *stream, const char *text, size_t length)
{
    fwrite_unlocked(text, 1, length, stream);
}

struct json_writer *json_start(FILE *stream, bool indent)
{
    struct json_writer *json = g_new(struct json_writer, 1);
    *json = (struct json_writer){yajl_gen_alloc(NULL), stream, indent};
    yajl_gen_config(json->generator, yajl_gen_print_callback, print, stream);
    yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
    yajl_gen_config(json->generator, yajl_gen_beautify, indent);
    json_begin_object(json, NULL);
    return json;
}

void json_finish(struct json_writer *json)
{
    json_end_object(json);
    if (!json->indent) /* else yajl has done it */
        fputc('\n', json->stream);
    yajl_gen_free(json->generator);
    g_free(json);
}

static void add_string(struct json_writer *json, const char *text)
{
    yajl_gen_string(json->generator, (const unsigned char *)text, strlen(text));
}

static yajl_gen after_key(struct json_writer *json, const char *key)
{
    if (key)
        add_string(json, key);
    return json->generator;
}

void json_begin_object(struct json_writer *json, const char *key)
{
    yajl_gen_map_open(after_key(json, key));
}

void json_end_object(struct json_writer *json)
{
    yajl_gen_map_close(json->generator);
}

void json_begin_array(struct json_writer *json, const char *key)
{
    yajl_gen_array_open(after_key(json, key));
}

void json_end_array(struct json_writer *json)
{
    yajl_gen_array_close(json->generator);
}

void json_text(struct json_writer *json, const char *key, const char *text)
{
    g_autofree char *safe = printable(text);
    after_key(json, key);
    add_string(json, safe);
}

char *prepend_digits(char *start, uint64_t number)
{
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    return start;
}

void json_integer(struct json_writer *json, const char *key, int64_t value)
{
    char text[24], *end = text + sizeof text;
    char *first = prepend_digits(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
    if (value < 0)
        *--first = '-';
    json_verbatim(json, key, first, end - first);
}

void json_real(struct json_writer *json, const char *key, double value)
{
    /* yajl would write 0.1 with twenty digits, and by the locale. */
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.15g", value);
    if (isfinite(value))
        yajl_gen_number(after_key(json, key), text, strlen(text));
    else
        yajl_gen_null(after_key(json, key));
}

void json_boolean(struct json_writer *json, const char *key, bool value)
{
    yajl_gen_bool(after_key(json, key), value);
}

void json_verbatim(struct json_writer *json, const char *key, const char *text, size_t length)
{
    yajl_gen_number(after_key(json, key), text, length);
}

void json_constant(struct json_writer *json, const char *key, const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_verbatim(json, key, quoted, strlen(quoted));
}
