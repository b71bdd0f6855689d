#include "symbolize/views/threads/timelines.h"

#include <string.h>

#include "symbolize/analysis/concurrency/tracks.h"
#include "symbolize/profile/final_states.h"

enum {
    DEFAULT_TRACKS = 24,
    DEFAULT_MARKS = 60,
    MIN_MARKS = 10,
    MAX_MARKS = 120,
    FIGURE_COLUMNS = 19, /* the share, the id, and the gaps */
    MAX_LABEL_COLUMNS = 24,
    WORK_MARKS = 4,
};

enum mark {
    MARK_SPIN = WORK_MARKS,
    MARK_CORE_WAIT,
    MARK_LOCKED,
    MARK_WAITING,
    MARK_ABSENT,
    MARK_LIMIT,
};

static const char *const ascii_marks[MARK_LIMIT] = {"-", "+", "*", "#", "~", "q", "x", ".", " "};
static const char *const unicode_marks[MARK_LIMIT] = {"▂", "▄", "▆", "█", "~", "q", "x", "·", " "};

/* With a smaller share of work than this, a mark shows what filled the rest of its time. */
static const double NOTABLE_WORK = 0.125;

static enum mark mark_for(const struct thread_use *use)
{
    double work = thread_use_work_share(use);
    if (work >= NOTABLE_WORK)
        return (enum mark)(work * WORK_MARKS - 0.5);
    const uint64_t times_us[] = {
        [MARK_SPIN] = use->activity_us[ACTIVITY_SPIN],
        [MARK_CORE_WAIT] = use->activity_us[ACTIVITY_WORK],
        [MARK_LOCKED] = use->activity_us[ACTIVITY_LOCKED],
        [MARK_WAITING] = use->activity_us[ACTIVITY_WAITING],
        [MARK_ABSENT] = 0,
    };
    enum mark longest = MARK_ABSENT;
    for (enum mark mark = MARK_SPIN; mark < MARK_ABSENT; mark++)
        if (times_us[mark] > times_us[longest])
            longest = mark;
    return longest == MARK_WAITING && work > 0 ? 0 : longest;
}

static const char *draw(const struct view_request *request, const struct tracks *tracks,
                        const struct track *track, unsigned count, const char *const *marks)
{
    g_autofree struct thread_use *parts = track_parts(tracks, track, count);
    g_autoptr(GString) line = g_string_new(NULL);
    for (unsigned part = 0; part < count; part++)
        g_string_append(line, marks[mark_for(&parts[part])]);
    return document_printf(request->document, "%s", g_strchomp(line->str));
}

static const char *label_of(const struct view_request *request, const struct track *track)
{
    uint32_t rank_plus_one = thread_process(request->profile, track->thread)->rank_plus_one;
    if (track->thread_count == 1 && rank_plus_one)
        return document_printf(request->document, "%s, rank %u", track->name, rank_plus_one - 1);
    return track->thread_count == 1
               ? track->name
               : document_printf(request->document, "%s (%u)", track->name, track->thread_count);
}

static unsigned count_marks(const struct view_request *request, const struct tracks *tracks)
{
    size_t label_columns = strlen("THREAD");
    for (unsigned index = 0; index < tracks->rows->len; index++) {
        size_t columns = strlen(label_of(request, track_at(tracks, index)));
        label_columns = CLAMP(columns, label_columns, MAX_LABEL_COLUMNS);
    }
    size_t page = request->options->style.columns, taken = FIGURE_COLUMNS + label_columns;
    return page ? CLAMP(page - MIN(page, taken), MIN_MARKS, MAX_MARKS) : DEFAULT_MARKS;
}

static const char *const *marks_of(const struct view_request *request)
{
    return request->options->style.unicode ? unicode_marks : ascii_marks;
}

static void add_track(const struct view_request *request, struct block *table,
                      const struct tracks *tracks, struct track track, unsigned mark_count)
{
    const struct profile_thread *thread = profile_thread(request->profile, track.thread);
    bool single = track.thread_count == 1;
    if (track.name != thread->name)
        track.name = document_printf(request->document, "%s", track.name);
    table_add_row(
        table, {.real = thread_use_work_share(&track.use)}, {track.use.work_us},
        {track.use.activity_us[ACTIVITY_SPIN]}, {track.use.core_wait_us}, {track.thread_count},
        {single ? profile_process(request->profile, thread->process)->pid : 0},
        {single ? thread->tid : 0}, {.text = label_of(request, &track)}, {.text = track.name},
        {.text = draw(request, tracks, &track, mark_count, marks_of(request))},
        {.text = draw(request, tracks, &track, DEFAULT_MARKS, ascii_marks)});
}

void add_timelines(const struct view_request *request)
{
    static const struct column columns[] = {
        {"WORK", COLUMN_FRACTION, "work_share"},
        FIELD(TIME, "work_us"),
        FIELD(TIME, "spin_us"),
        FIELD(TIME, "queue_us"),
        FIELD(COUNT, "threads"),
        FIELD(NUMBER, "pid"),
        {"TID", COLUMN_NUMBER, "tid"},
        {"THREAD", COLUMN_NAME, NULL},
        FIELD(WORD, "thread"),
        {"TIMELINE", COLUMN_WORD, NULL},
        FIELD(WORD, "timeline"),
        {0},
    };
    struct view_request limited = *request;
    limited.pruning = (struct pruning){
        .limit = request->options->limit < 0 ? DEFAULT_TRACKS : request->pruning.limit};
    struct tracks *tracks = tracks_create(request->profile, limited.pruning.limit);
    unsigned mark_count = count_marks(request, tracks);
    struct block *table =
        add_section(request, "Threads over time", tracks->rows->len, "timeline", columns);
    for (unsigned index = 0; index < tracks->rows->len; index++)
        add_track(request, table, tracks, *track_at(tracks, index), mark_count);
    add_omission(&limited, tracks->omitted_threads, "thread");
    const char *const *marks = marks_of(request);
    if (tracks->rows->len > 0)
        document_add_text(
            request->document, BLOCK_NOTE,
            "Each mark is %s: %s%s%s%s working (for a little of that time, up to all of it), %s "
            "spinning, %s waiting for a core, %s waiting for a lock, %s waiting for something "
            "else.",
            figure_us(tracks->elapsed_us / mark_count).text, marks[0], marks[1], marks[2], marks[3],
            marks[MARK_SPIN], marks[MARK_CORE_WAIT], marks[MARK_LOCKED], marks[MARK_WAITING]);
    tracks_destroy(tracks);
}
