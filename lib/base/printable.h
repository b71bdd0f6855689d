/* Names come from the target, and must stay text on a terminal. */
#pragma once

/* A copy of text, to be freed with g_free, in which control characters, characters that reorder
 * text and bytes that are not UTF-8 are written as \xNN. */
char *printable(const char *text);

/* A copy of text that a shell reads as one word, in quotes only if it needs them. */
char *shell_word(const char *text);
