#include "symbolize/views/findings/ranks.h"

#include <math.h>

#include "symbolize/views/phrases.h"

enum {
    MAX_NAMED_DELAYS = 3
};

static const double NOTABLE_SHARE = 0.1;

static void add_division(const struct view_request *request, const struct job *job)
{
    struct rank_time mean = mean_rank_time(job, 0);
    double total_us = (double)MAX(mean.work_us + mean.core_wait_us + mean.communication_us, 1);
    document_add_fact(request->document, "MPI",
                      "%s of the time of %s is communication, and %s is work",
                      figure_share((double)mean.communication_us / total_us).text,
                      counted(request->document, job_size(job), "rank"),
                      figure_share((double)mean.work_us / total_us).text);
    if ((double)mean.core_wait_us >= NOTABLE_SHARE * total_us)
        document_append(request->document, "; %s is spent waiting for a core",
                        figure_share((double)mean.core_wait_us / total_us).text);
}

static void add_straggler(const struct view_request *request, const struct job *job,
                          const struct straggler *straggler)
{
    const struct rank *rank = job_rank(job, straggler->row);
    document_add_fact(
        request->document, "Straggler",
        "rank %u worked %s, against a median of %s; the others waited %s while it ran ",
        rank->number, figure_us(rank->compared.work_us).text,
        figure_us(straggler->typical_work_us).text, figure_us(llround(straggler->waited_us)).text);
    for (unsigned index = 0; index < MIN(straggler->delays->len, MAX_NAMED_DELAYS); index++) {
        const struct delay *delay = &g_array_index(straggler->delays, struct delay, index);
        double share = delay->waited_us / straggler->waited_us;
        if (index > 0 && share < NOTABLE_SHARE)
            break;
        document_append(request->document, "%s%s (%s)", index ? ", " : "",
                        site_name(request, delay->stack), figure_share(MIN(share, 1)).text);
    }
}

void add_rank_findings(const struct view_request *request, const struct job *job,
                       const struct straggler *straggler)
{
    add_division(request, job);
    if (straggler->row)
        add_straggler(request, job, straggler);
    else if (job_size(job) == 1)
        document_add_fact(request->document, "Balance",
                          "not known; report the recordings of all ranks together");
    else if (!job->overlaps)
        document_add_fact(request->document, "Balance",
                          "not known, as the ranks were never all recorded at once; they may be "
                          "of different runs, or their hosts' clocks may differ");
    else
        document_add_fact(request->document, "Balance", "no one rank clearly held up the others");
}

void add_job_findings(const struct view_request *request)
{
    struct job job;
    job_init(&job, request->profile);
    if (job_size(&job) > 1 || mean_rank_time(&job, 0).communication_us > 0) {
        struct straggler straggler;
        straggler_init(&straggler, &job);
        add_rank_findings(request, &job, &straggler);
        straggler_deinit(&straggler);
    }
    job_deinit(&job);
}
