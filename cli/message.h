/* Lines for the user, on standard error. Whatever they quote is made printable. */
#pragma once

/* One line that starts with "stopframe: ", and under a launcher with the rank and host. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);

/* An indented line that belongs to the message before it. It names any rank but 0, whose summary
 * speaks for the job. */
__attribute__((format(printf, 1, 2))) void message_detail(const char *format, ...);
