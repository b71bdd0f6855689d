/* Why threads waited, on what, where, and for whom. */
#include "symbolize/profile/waiting.h"
#include "symbolize/views/findings.h"
#include "symbolize/views/kernel_findings.h"
#include "symbolize/views/wait_summary.h"
#include "symbolize/views/wait_tables.h"
#include "symbolize/views/wchans.h"

static const struct column holder_columns[] = {
    {NOT_IN_TEXT, COLUMN_SHARE, "wait_share"},
    {"TIME", COLUMN_TIME, "wait_us"},
    {NOT_IN_TEXT, COLUMN_WORD, "cause"},
    {NOT_IN_TEXT, COLUMN_NUMBER, "pid"},
    {NOT_IN_TEXT, COLUMN_WORD, "object"},
    {NOT_IN_TEXT, COLUMN_WORD, "waiters"},
    {NOT_IN_TEXT, COLUMN_COUNT, "waiter_count"},
    {"HOLDER", COLUMN_WORD, NULL},
    {NOT_IN_TEXT, COLUMN_WORD, "holders"},
    {NOT_IN_TEXT, COLUMN_COUNT, "holder_count"},
    {NOT_IN_TEXT, COLUMN_NUMBER, "holder_tid"},
    {"WAS", COLUMN_WORD, "holder_state"},
    {"IN", COLUMN_NAME, "holder_function"},
    {"CALLED FROM", COLUMN_DETAIL, "holder_caller"},
    {0},
};

static uint32_t caller_of(const struct profile *profile, uint32_t stack)
{
    if (!stack)
        return 0;
    struct frame_walk walk = program_walk(profile, stack);
    return frame_walk_next(profile, &walk) ? profile_frame(profile, walk.frame)->function : 0;
}

static const char *const unknown_holders[LOCK_KIND_LIMIT] = {
    [LOCK_UNKNOWN] = "(not known)",
    [LOCK_MUTEX] = "(changing hands)",
    [LOCK_RWLOCK] = "(readers, or none)",
    [LOCK_THREAD] = "(exiting)",
};

static void add_blame(const struct waits_view *view, struct block *table,
                      const struct contest *contest, const struct blame *blame)
{
    const struct profile *profile = view->profile;
    const struct profile_object *object = profile_object(profile, contest->object);
    union cell holders = crowd_cell(view, &blame->holders);
    const char *unknown = unknown_holders[object->lock];
    union cell cells[] = {
        {blame->time_us},
        {blame->time_us},
        {.text = wait_cause_name(contest->cause)},
        {profile_process(profile, object->process)->pid},
        {.text = object->name},
        crowd_cell(view, &contest->waiters),
        {contest->waiters.count},
        {.text = blame->family ? holders.text : unknown},
        holders,
        {blame->holders.count},
        {blame->holders.count == 1 ? profile_thread(profile, blame->holders.leader)->tid : 0},
        {.text = activity_name(blame->activity)},
        name_cell(profile, blame->function),
        name_cell(profile, caller_of(profile, blame->stack)),
    };
    table_add_row(table, (struct row_shape){0}, cells);
}

/* Returns where the next contest's blames start. */
static uint32_t add_contest(const struct waits_view *view, const struct contention *contention,
                            uint32_t row, uint32_t first)
{
    const struct view_request *request = view->request;
    g_autofree char *verdict =
        contest_verdict(contention, row, !request->options->style.full_names);
    document_add_fact(request->document,
                      contest_at(contention, row)->cause == CAUSE_JOIN ? "Join" : "Lock", "%s",
                      verdict);
    struct block *table = document_add_table(request->document, "holders", holder_columns);
    uint32_t next = first;
    for (; next < contention->blames->len; next++) {
        const struct blame *blame = &g_array_index(contention->blames, struct blame, next);
        if (blame->contest != row)
            break;
        if (passes_limit(request, next - first) && passes_threshold(request, blame->time_us))
            add_blame(view, table, contest_at(contention, row), blame);
    }
    add_omission(request, next - first - table->shapes->len, "row");
    return next;
}

static void add_contests(const struct waits_view *view, const struct contention *contention)
{
    const struct view_request *request = view->request;
    uint32_t shown = 0, count = contention->contests->len - 1;
    if (count > 0)
        document_add_text(request->document, BLOCK_TITLE, "Who waited for whom");
    document_add_table(request->document, "holders", holder_columns);
    for (uint32_t first = 1; shown < count && passes_limit(request, shown) &&
                             passes_threshold(request, contest_at(contention, shown + 1)->time_us);
         shown++)
        first = add_contest(view, contention, shown + 1, first);
    add_omission(request, count - shown, "lock");
}

bool view_waits(const struct view_request *request, GError **error)
{
    const struct profile *profile = request->profile;
    struct waits_view view = {request, profile, census_create(profile), false};
    struct contention contention;
    bool succeeded = contention_init(&contention, profile, view.census, error);
    if (succeeded) {
        add_title(request, "Waits");
        add_deadlock_finding(request);
        add_quota_finding(request);
        add_wait_table(&view, WAITS_BY_CAUSE);
        add_contests(&view, &contention);
        add_wait_table(&view, WAITS_BY_OBJECT);
        add_wait_table(&view, WAITS_BY_SITE);
        add_wchan_table(&view);
        add_wait_table(&view, CPU_BY_CALL);
        contention_deinit(&contention);
    }
    census_destroy(view.census);
    return succeeded;
}
