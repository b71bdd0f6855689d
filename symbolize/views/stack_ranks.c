#include "symbolize/views/stack_ranks.h"

#include "lib/base/brief_name.h"
#include "lib/base/figure.h"
#include "symbolize/analysis/ranks/rank_list.h"

enum {
    MAX_PLACES = 10
};

/* The ranks whose leading threads are in one group. */
struct gathering {
    const struct stack_group *group;
    GArray *ranks;
};

static GArray *list_ranks(const struct stack_groups *groups, const struct stack_group *group,
                          bool only_leaders)
{
    GArray *ranks = g_array_new(false, false, sizeof(uint32_t));
    for (unsigned index = 0; index < group->threads->len; index++) {
        uint32_t thread = group_thread(group, index), row = groups->job.thread_ranks[thread];
        if (row && (!only_leaders || groups->job.leads[thread]))
            g_array_append_val(ranks, job_rank(&groups->job, row)->number);
    }
    return ranks;
}

char *group_rank_phrase(const struct stack_groups *groups, const struct stack_group *group)
{
    g_autoptr(GArray) ranks = list_ranks(groups, group, false);
    if (ranks->len == 0)
        return NULL;
    bool has_others = ranks->len < group->threads->len;
    g_autofree char *phrase = rank_phrase(ranks);
    return g_strconcat(phrase, has_others ? " and other processes" : "", NULL);
}

static void clear_gathering(void *gathering)
{
    g_array_unref(((struct gathering *)gathering)->ranks);
}

static GArray *list_gatherings(const struct stack_groups *groups)
{
    GArray *gatherings = g_array_new(false, false, sizeof(struct gathering));
    g_array_set_clear_func(gatherings, clear_gathering);
    for (uint32_t number = 1; number < groups->groups->len; number++) {
        const struct stack_group *group = stack_group(groups, number);
        struct gathering gathering = {group, list_ranks(groups, group, true)};
        if (gathering.ranks->len > 0)
            g_array_append_val(gatherings, gathering);
        else
            clear_gathering(&gathering);
    }
    return gatherings;
}

/* ", in solve at app.c:12": where the program itself is. */
static const char *describe_site(const struct view_request *request,
                                 const struct stack_groups *groups, const struct stack_group *group)
{
    const struct profile *profile = request->profile;
    uint32_t call = groups->job.calls[group->stack].stack;
    uint32_t stack = call ? profile_stack(profile, call)->caller : group->stack;
    if (!stack_has_code(profile, stack))
        return "";
    const struct profile_frame *frame = profile_frame(profile, program_frame(profile, stack));
    g_autofree char *name = brief_name(profile_function(profile, frame->function)->name);
    g_autofree char *file = g_path_get_basename(frame->file);
    return document_printf(
        request->document, "%s %s%s", call ? ", called by" : ", in", name,
        frame->line ? document_printf(request->document, " at %s:%u", file, frame->line) : "");
}

/* If most ranks are in MPI, those that are not; or if all are, those in another call than most. */
static void add_odd_ones(const struct view_request *request, GArray *gatherings)
{
    g_autoptr(GArray) absent = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) astray = g_array_new(false, false, sizeof(uint32_t));
    const struct gathering *all = (const void *)gatherings->data, *largest = all;
    for (unsigned index = 0; index < gatherings->len; index++)
        largest = all[index].ranks->len > largest->ranks->len ? &all[index] : largest;
    for (unsigned index = 0; index < gatherings->len; index++)
        if (&all[index] != largest || !largest->group->mpi_function)
            g_array_append_vals(all[index].group->mpi_function ? astray : absent,
                                all[index].ranks->data, all[index].ranks->len);
    unsigned in_mpi = astray->len + (largest->group->mpi_function ? largest->ranks->len : 0);
    GArray *odd = absent->len ? absent : astray;
    if (odd->len == 0 || (absent->len ? absent->len > in_mpi : astray->len >= largest->ranks->len))
        return;
    g_autofree char *phrase = rank_phrase(odd);
    document_add_text(request->document, BLOCK_WARNING, "If the job hangs, look at %s: %s.", phrase,
                      odd == absent ? "all others are in MPI" : "all others are in one MPI call");
}

void add_rank_overview(const struct view_request *request, const struct stack_groups *groups)
{
    g_autoptr(GArray) gatherings = list_gatherings(groups);
    if (job_size(&groups->job) < 2 || gatherings->len == 0)
        return;
    add_odd_ones(request, gatherings);
    for (unsigned index = 0; index < MIN(gatherings->len, MAX_PLACES); index++) {
        struct gathering gathering = g_array_index(gatherings, struct gathering, index);
        g_autofree char *phrase = rank_phrase(gathering.ranks);
        document_add_fact(request->document, index ? "" : "Ranks", "%s: %s%s", phrase,
                          group_activity(groups, gathering.group, request->document),
                          describe_site(request, groups, gathering.group));
    }
    if (gatherings->len > MAX_PLACES)
        document_add_fact(request->document, "", "and others at %s more places",
                          figure_count(gatherings->len - MAX_PLACES).text);
}
