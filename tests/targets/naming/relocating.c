/* Runs code that is not in a plain file of its own. The first argument says how:
 *
 *   members FILE OFFSET...  maps the libraries at those offsets of the file, and calls each in turn
 *   anonymous FILE          reads a library into anonymous memory, and calls it
 *   memfd FILE              loads a copy of a library from a memfd that stays open, and calls it
 *   tmpfile FILE            the same from a file that has no name
 *   move                    moves its own code to anonymous memory, as is done for huge pages
 *   move-to-memfd           the same, to a file
 *   stay                    only runs its own code
 *
 * With -DLIBRARY=NAME this is such a library, which needs no relocation. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#ifdef __aarch64__
#define LARGEST_PAGE 65536
#else
#define LARGEST_PAGE 4096
#endif
#define PAGE ((size_t)getpagesize())

enum {
    ROOM = 8 << 20,
    MAX_LIBRARIES = 4
};

#ifdef LARGE /* so that the recorder maps the file, and does not copy it */
__attribute__((used)) static const char ballast[2 << 20] = {1};
#endif

static inline __attribute__((always_inline)) void count(void)
{
    for (volatile int step = 0; step < 1000000; step++)
        continue;
}

#ifdef LIBRARY
static __attribute__((noinline)) void LIBRARY(void)
{
    count();
}

int enter(void);
int enter(void)
{
    LIBRARY();
    return 1;
}
#else
typedef int entry_point(void);

static __attribute__((noinline, aligned(LARGEST_PAGE))) int own_code(void)
{
    count();
    return 1;
}

static void check(int succeeded)
{
    if (!succeeded)
        abort();
}

static entry_point *load(int file, off_t start, int is_anonymous)
{
    Elf64_Ehdr header;
    check(pread(file, &header, sizeof header, start) == sizeof header);
    char *base = mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int index = 0; index < header.e_phnum; index++) {
        Elf64_Phdr part;
        check(pread(file, &part, sizeof part, start + header.e_phoff + index * sizeof part) > 0);
        if (part.p_type != PT_LOAD)
            continue;
        size_t before = part.p_vaddr % PAGE, bytes = before + part.p_filesz;
        char *place = base + part.p_vaddr - before;
        off_t offset = start + part.p_offset - before;
        if (is_anonymous)
            check(!mprotect(place, bytes, PROT_WRITE) && pread(file, place, bytes, offset) >= 0);
        else
            check(mmap(place, bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, offset) == place);
        check(!mprotect(place, bytes, PROT_READ | (part.p_flags & PF_X ? PROT_EXEC : 0)));
    }
    return (entry_point *)(base + header.e_entry);
}

static entry_point *load_copy(int file, int copy)
{
    char path[64];
    check(sendfile(copy, file, NULL, ROOM) > 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    return (entry_point *)dlsym(dlopen(path, RTLD_NOW), "enter");
}

/* file is -1 for anonymous memory. */
static entry_point *move_own_code(int file)
{
    check(file < 0 || ftruncate(file, PAGE) == 0);
    void *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
                      file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
    check(!mprotect(memcpy(copy, (void *)own_code, PAGE), PAGE, PROT_READ | PROT_EXEC));
    check(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, own_code) != MAP_FAILED);
    return own_code;
}

int main(int argc, char **argv)
{
    entry_point *volatile entries[MAX_LIBRARIES + 1] = {own_code};
    int file = argc > 2 ? open(argv[2], O_RDONLY) : -1;
    for (int index = 3; index < argc && index < 3 + MAX_LIBRARIES; index++)
        entries[index - 3] = load(file, strtol(argv[index], NULL, 0), 0);
    if (strcmp(argv[1], "anonymous") == 0)
        entries[0] = load(file, 0, 1);
    else if (strcmp(argv[1], "memfd") == 0)
        entries[0] = load_copy(file, memfd_create("plugin", 0));
    else if (strcmp(argv[1], "tmpfile") == 0)
        entries[0] = load_copy(file, open(".", O_TMPFILE | O_RDWR, 0700));
    else if (strcmp(argv[1], "move") == 0)
        entries[0] = move_own_code(-1);
    else if (strcmp(argv[1], "move-to-memfd") == 0)
        entries[0] = move_own_code(memfd_create("pages", 0));
    puts("ready");
    fflush(stdout);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        for (int index = 0; entries[index]; index++)
            entries[index]();
}
#endif
