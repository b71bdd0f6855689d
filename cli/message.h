/* Lines for the user, on standard error. Whatever they quote is made printable. */
#pragma once

/* One line that starts with "stopframe: ". */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);

/* An indented line that belongs to the message before it. */
__attribute__((format(printf, 1, 2))) void message_detail(const char *format, ...);
