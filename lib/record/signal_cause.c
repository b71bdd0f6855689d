/* The numbers are the same on all supported architectures. Some are too new for the headers. */
#include "lib/record/signal_cause.h"

#include <signal.h>

enum {
    ANY_SIGNAL = 0
};

static const struct {
    unsigned signal;
    int code;
    const char *name, *meaning;
} causes[] = {
    {ANY_SIGNAL, SI_USER, "SI_USER", "it was sent with kill"},
    {ANY_SIGNAL, SI_TKILL, "SI_TKILL", "it was sent to that thread, as raise and abort do"},
    {ANY_SIGNAL, SI_QUEUE, "SI_QUEUE", "it was sent with sigqueue"},
    {ANY_SIGNAL, SI_TIMER, "SI_TIMER", "a timer expired"},
    {SIGSEGV, SI_KERNEL, "SI_KERNEL",
     "the kernel gives no address, as for a pointer that cannot be valid at all"},
    {ANY_SIGNAL, SI_KERNEL, "SI_KERNEL", "the kernel sent it"},
    {SIGSEGV, SEGV_MAPERR, "SEGV_MAPERR", "nothing is mapped there"},
    {SIGSEGV, SEGV_ACCERR, "SEGV_ACCERR", "the memory there does not permit that access"},
    {SIGSEGV, SEGV_BNDERR, "SEGV_BNDERR", "a check of bounds failed"},
    {SIGSEGV, SEGV_PKUERR, "SEGV_PKUERR", "a protection key forbids that access"},
    {SIGSEGV, 8, "SEGV_MTEAERR", "an earlier access had the wrong memory tag"},
    {SIGSEGV, 9, "SEGV_MTESERR", "the access had the wrong memory tag"},
    {SIGSEGV, 10, "SEGV_CPERR", "the shadow stack does not agree"},
    {SIGBUS, BUS_ADRALN, "BUS_ADRALN", "the address is not aligned"},
    {SIGBUS, BUS_ADRERR, "BUS_ADRERR",
     "the page cannot be had, as beyond the end of a mapped file"},
    {SIGBUS, BUS_OBJERR, "BUS_OBJERR", "the hardware reported an error"},
    {SIGBUS, BUS_MCEERR_AR, "BUS_MCEERR_AR", "the memory there has failed"},
    {SIGBUS, BUS_MCEERR_AO, "BUS_MCEERR_AO", "the memory there has failed"},
    {SIGFPE, FPE_INTDIV, "FPE_INTDIV",
     "an integer was divided by zero, or the quotient overflowed"},
    {SIGFPE, FPE_INTOVF, "FPE_INTOVF", "an integer overflowed"},
    {SIGFPE, FPE_FLTDIV, "FPE_FLTDIV", "a floating-point number was divided by zero"},
    {SIGFPE, FPE_FLTOVF, "FPE_FLTOVF", "a floating-point number overflowed"},
    {SIGFPE, FPE_FLTUND, "FPE_FLTUND", "a floating-point number underflowed"},
    {SIGFPE, FPE_FLTRES, "FPE_FLTRES", "a floating-point result was not exact"},
    {SIGFPE, FPE_FLTINV, "FPE_FLTINV", "a floating-point operation was not valid"},
    {SIGILL, ILL_ILLOPC, "ILL_ILLOPC", "the instruction is not valid"},
    {SIGILL, ILL_ILLOPN, "ILL_ILLOPN", "the instruction or its operand is not valid"},
    {SIGILL, ILL_PRVOPC, "ILL_PRVOPC", "the instruction is privileged"},
    {SIGTRAP, TRAP_BRKPT, "TRAP_BRKPT", "the instruction is a breakpoint or a trap"},
    {SIGTRAP, TRAP_TRACE, "TRAP_TRACE", "a single step ended"},
    {SIGSYS, 1, "SYS_SECCOMP", "a seccomp filter forbids the system call"},
};

static bool is_fault(uint64_t signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGTRAP || signal == SIGSYS;
}

struct signal_cause signal_cause_of(const struct record_core_file *core)
{
    int code = (int32_t)core->code;
    struct signal_cause cause = {
        .name = "",
        .meaning = "",
        .has_address = core->has_code && is_fault(core->signal) && code > 0 && code < SI_KERNEL,
        .has_sender = core->has_code && (code == SI_USER || code == SI_TKILL || code == SI_QUEUE),
    };
    for (size_t row = 0; core->has_code && !*cause.name && row < G_N_ELEMENTS(causes); row++)
        if (causes[row].code == code &&
            (causes[row].signal == ANY_SIGNAL || causes[row].signal == core->signal)) {
            cause.name = causes[row].name;
            cause.meaning = causes[row].meaning;
        }
    return cause;
}
