/* Dies in the way that the argument names, once its input has closed. Two threads sleep meanwhile.
 */
#include <signal.h>
#include <sys/mman.h>

#include "tests/targets/target.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static int *volatile nowhere = (int *)0x10;
static void (*volatile callback)(void);
static volatile int never;

KEEP_FRAME static void write_nowhere(void)
{
    *nowhere = 1;
}

KEEP_FRAME static void call_back(void)
{
    callback();
    never++;
}

KEEP_FRAME static void call_null(void)
{
    call_back();
}

KEEP_FRAME static void call_data(void)
{
    callback = (void (*)(void))(uintptr_t)&ledger;
    call_back();
}

KEEP_FRAME static void give_up(void)
{
    abort();
}

// NOLINTNEXTLINE(misc-no-recursion)
KEEP_FRAME static void descend(void)
{
    volatile unsigned char frame[4000];
    frame[0] = 0;
    if (!never)
        descend();
    never = frame[0];
}

/* Its stack is small, so that all its frames fit into a recording. */
KEEP_FRAME static void *descend_in_thread(void *body)
{
    ((void (*)(void))(uintptr_t)body)();
    return NULL;
}

static void run_in_thread(void (*body)(void))
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    CHECK(pthread_create(&thread, &attributes, descend_in_thread, (void *)(uintptr_t)body) == 0);
    pthread_join(thread, NULL);
}

KEEP_FRAME static void overflow_thread(void)
{
    run_in_thread(descend);
}

KEEP_FRAME static void abort_in_handler(int signal __attribute__((unused)))
{
    give_up();
}

KEEP_FRAME static void fault_in_handler(int signal __attribute__((unused)))
{
    write_nowhere();
}

static void handle(int signal, void (*handler)(int))
{
    stack_t stack = {.ss_sp = malloc(1 << 17), .ss_size = 1 << 17};
    CHECK(sigaltstack(&stack, NULL) == 0);
    CHECK(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
                    NULL) == 0);
}

KEEP_FRAME static void crash_handler(void)
{
    handle(SIGUSR1, fault_in_handler);
    raise(SIGUSR1);
    never++;
}

KEEP_FRAME static void handle_overflow(void)
{
    handle(SIGSEGV, abort_in_handler);
    descend();
}

KEEP_FRAME static void handle_null_call(void)
{
    handle(SIGSEGV, abort_in_handler);
    call_back();
}

/* Neighbours with other permissions are not merged, so each page becomes a segment. */
KEEP_FRAME static void map_much(void)
{
    size_t page_bytes = getpagesize();
    for (unsigned count = 0; count < 65536; count++)
        if (mmap(NULL, page_bytes, count % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                 -1, 0) == MAP_FAILED)
            break;
    write_nowhere();
}

/* A mapping is dumped if one of its pages was written. The others become a hole in the file. */
KEEP_FRAME static void reserve_much(void)
{
    size_t bytes = (size_t)strtoul(getenv("RESERVED_MB") ?: "0", NULL, 10) << 20;
    char *reserved = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(reserved != MAP_FAILED);
    *(volatile char *)reserved = 1;
    write_nowhere();
}

KEEP_FRAME static void *wait_for_ledger(void *unused)
{
    pthread_mutex_lock(&ledger);
    return unused;
}

static const struct {
    const char *name;
    void (*crash)(void);
} ways[] = {
    {"fault", write_nowhere},
    {"null_call", call_null},
    {"data_call", call_data},
    {"abort", give_up},
    {"overflow", descend},
    {"thread_overflow", overflow_thread},
    {"in_handler", crash_handler},
    {"handled_overflow", handle_overflow},
    {"handled_null_call", handle_null_call},
    {"many_mappings", map_much},
    {"sparse", reserve_much},
};

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    pthread_mutex_lock(&ledger);
    start_thread(wait_for_ledger, NULL);
    start_thread(wait_for_ledger, NULL);
    say("ready");
    await_end_of_input();
    FIND_NAMED(ways, argv[1])->crash();
    return 1;
}
