#include "cli/top/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <termios.h>
#include <unistd.h>

enum {
    ESCAPE = 033,
    DELETE = 0177,
    REDRAW = 'L' & 037,
    ESCAPE_DELAY_MS = 50,
};

static const struct binding {
    enum top_action action;
    int keys[6];
} bindings[] = {
    {ACTION_UP, {KEY_UP, 'k'}},
    {ACTION_DOWN, {KEY_DOWN, 'j'}},
    {ACTION_PAGE_UP, {KEY_PPAGE}},
    {ACTION_PAGE_DOWN, {KEY_NPAGE}},
    {ACTION_FIRST, {KEY_HOME, 'g'}},
    {ACTION_LAST, {KEY_END, 'G'}},
    {ACTION_CALLERS, {'c', '\n', KEY_ENTER, KEY_RIGHT}},
    {ACTION_BACK, {'b', ESCAPE, KEY_LEFT, KEY_BACKSPACE, DELETE}},
    {ACTION_MODE, {'m'}},
    {ACTION_SORT, {'s'}},
    {ACTION_NEXT_THREAD, {'t', '\t'}},
    {ACTION_PREVIOUS_THREAD, {'T', KEY_BTAB}},
    {ACTION_ALL_THREADS, {'a'}},
    {ACTION_PAUSE, {'p', ' '}},
    {ACTION_HELP, {'h', '?', KEY_F(1)}},
    {ACTION_SAVE, {'w'}},
    {ACTION_QUIT, {'q', 'Q'}},
};

static const struct style_attributes {
    attr_t attributes;
    short colour; /* 0 for the terminal's own */
} styles[LINE_STYLE_LIMIT] = {
    [LINE_TITLE] = {A_BOLD, 0},
    [LINE_HEADING] = {A_REVERSE, 0},
    [LINE_WARM] = {A_NORMAL, COLOR_YELLOW},
    [LINE_HOT] = {A_BOLD, COLOR_RED},
    [LINE_SELECTED] = {A_REVERSE | A_BOLD, COLOR_CYAN},
};

static struct {
    SCREEN *screen;
    bool colour;
} terminal;

bool screen_is_there(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

/* ncurses has no handler for SIGQUIT, which would leave the terminal raw. */
static void disable_quit_key(void)
{
    struct termios settings;
    if (tcgetattr(STDIN_FILENO, &settings) != 0)
        return;
    settings.c_cc[VQUIT] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
    def_prog_mode();
}

static void choose_colours(void)
{
    terminal.colour = !*(g_getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
                      use_default_colors() == OK;
    for (int style = 1; terminal.colour && style < LINE_STYLE_LIMIT; style++)
        init_pair((short)style, (short)(styles[style].colour ?: -1), -1);
}

/* newterm sets handlers of its own for SIGTSTP and SIGWINCH, which are left to it. */
bool screen_open(GError **error)
{
    setlocale(LC_CTYPE, "");
    terminal.screen = newterm(NULL, stdout, stdin);
    if (terminal.screen && !tigetstr("cup"))
        screen_close();
    if (!terminal.screen)
        return fail(error, "cannot draw on a terminal of the type '%s'", g_getenv("TERM") ?: "");
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    disable_quit_key();
    choose_colours();
    return true;
}

void screen_close(void)
{
    flushinp();
    endwin();
    g_clear_pointer(&terminal.screen, delscreen);
}

void screen_abandon(void)
{
    if (terminal.screen)
        endwin();
}

static void draw_line(int row, const struct top_line *line)
{
    bool unicode = g_str_equal(nl_langinfo(CODESET), "UTF-8");
    g_autofree char *ascii =
        unicode ? NULL
                : g_convert_with_fallback(line->text, -1, "ASCII", "UTF-8", "?", NULL, NULL, NULL);
    move(row, 0);
    clrtoeol();
    addstr(ascii ?: line->text);
    short pair = (short)(terminal.colour ? line->style : 0);
    attr_t attributes = styles[line->style].attributes;
    if (line->style != LINE_PLAIN)
        mvchgat(row, 0, -1, attributes, pair, NULL);
}

void screen_draw(struct top_view *view)
{
    g_autoptr(GArray) lines = top_view_screen(view, COLS, LINES);
    erase();
    for (unsigned row = 0; row < lines->len; row++)
        draw_line((int)row, &g_array_index(lines, struct top_line, row));
    refresh();
}

bool screen_read_key(enum top_action *action, bool *resized)
{
    int key;
    while ((key = getch()) == KEY_RESIZE || key == REDRAW) {
        clearok(curscr, true);
        *resized = true;
    }
    *action = ACTION_NONE;
    for (size_t index = 0; index < G_N_ELEMENTS(bindings); index++)
        for (const int *bound = bindings[index].keys; *bound; bound++)
            if (*bound == key)
                *action = bindings[index].action;
    return key != ERR;
}
