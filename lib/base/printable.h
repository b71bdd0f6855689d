/* Escapes text from the target, so that a terminal or a shell cannot take it for commands. */
#pragma once

/* A copy of text, to be freed with g_free, in which control characters, characters that reorder
 * text and bytes that are not UTF-8 are written as \xNN. */
char *printable(const char *text);

/* A copy of text that a shell reads as one word, in quotes only if it needs them. */
char *shell_word(const char *text);
