/* Streams JSON. Every text is made printable, so the output is valid UTF-8 whatever went in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json_writer;

/* These open and close the outermost object. The second also ends its line, and frees the writer.
 */
struct json_writer *json_start(FILE *stream, bool indent);
void json_finish(struct json_writer *json);

/* key is the value's name inside an object, and NULL anywhere else. */
void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);
void json_text(struct json_writer *json, const char *key, const char *text);
void json_integer(struct json_writer *json, const char *key, int64_t value);
void json_real(struct json_writer *json, const char *key, double value); /* null unless finite */
void json_boolean(struct json_writer *json, const char *key, bool value);

/* text is a whole value in JSON already, and is neither checked nor indented. */
void json_verbatim(struct json_writer *json, const char *key, const char *text, size_t length);

/* The same for a constant that is written with ' in place of ". */
void json_constant(struct json_writer *json, const char *key, const char *text);

/* Puts a number's digits before `start`, and returns where they begin. printf is too slow for
 * millions of samples. */
char *prepend_digits(char *start, uint64_t number);
