/* Recognizes the file of standard output. A path such as /dev/stdout must be written to and not
 * replaced, even where it leads to a file. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

static inline bool is_standard_output(const struct stat *status)
{
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == status->st_dev &&
           standard.st_ino == status->st_ino;
}
