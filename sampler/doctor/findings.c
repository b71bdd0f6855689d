#include "sampler/doctor/findings.h"

static void clear_finding(void *element)
{
    struct finding *finding = element;
    g_free(finding->text);
    g_free(finding->remedy);
}

GArray *findings_create(void)
{
    GArray *findings = g_array_new(false, false, sizeof(struct finding));
    g_array_set_clear_func(findings, clear_finding);
    return findings;
}

void findings_add(GArray *findings, const char *subject, enum verdict verdict, const char *remedy,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct finding finding = {subject, verdict, g_strdup_vprintf(format, arguments),
                              g_strdup(remedy)};
    va_end(arguments);
    g_array_append_val(findings, finding);
}

bool findings_add_refusal(GArray *findings, const char *subject, struct refusal *refusal)
{
    if (!refusal)
        return false;
    findings_add(findings, subject, VERDICT_FATAL, refusal->remedy, "%s", refusal->cause);
    refusal_destroy(refusal);
    return true;
}
