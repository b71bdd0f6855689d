#include "tests/bench/harness/table.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

#include "tests/support/child.h"

enum column {
    COLUMN_BENCHMARK,
    COLUMN_WORK,
    COLUMN_OURS,
    COLUMN_YARDSTICK,
    COLUMN_RATIO,
    COLUMN_TARGET,
    COLUMN_VERDICT,
    COLUMN_LIMIT,
};

enum {
    MAX_ROWS = 256,
    CELL_BYTES = 128,
    NOTES_BYTES = 65536,
};

struct row {
    char cells[COLUMN_LIMIT][CELL_BYTES];
};

struct table {
    const char *benchmark;
    bool has_miss;
    unsigned row_count;
    struct row rows[MAX_ROWS];
    char notes[NOTES_BYTES];
};

struct verdict {
    bool met;
    const char *target;
};

#define set_cell(row, column, ...) g_snprintf((row)->cells[column], CELL_BYTES, __VA_ARGS__)

struct table *table_create(void)
{
    struct table *table =
        mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        fail_test("cannot map the table: %s\n", g_strerror(errno));
    table->rows[table->row_count++] =
        (struct row){{"Benchmark", "Work", "stopframe", "Yardstick", "Ratio", "Target", "Result"}};
    return table;
}

void table_begin(struct table *table, const char *benchmark)
{
    table->benchmark = benchmark;
}

static struct row *add_row(struct table *table, const char *work, const char *verdict)
{
    if (table->row_count == MAX_ROWS)
        fail_test("the table is full\n");
    struct row *row = &table->rows[table->row_count++];
    set_cell(row, COLUMN_BENCHMARK, "%s", table->benchmark);
    set_cell(row, COLUMN_WORK, "%s", work);
    set_cell(row, COLUMN_VERDICT, "%s", verdict);
    return row;
}

static struct verdict judge(const struct figure *figure)
{
    double ratio = figure->ours / figure->theirs, limit = figure->limit;
    switch (figure->goal) {
    case RATIO_AT_MOST:
        return (struct verdict){ratio <= limit, scratch_printf("at most %g", limit)};
    case RATIO_AT_LEAST:
        return (struct verdict){ratio >= limit, scratch_printf("at least %g", limit)};
    case TIMES_LESS:
        return (struct verdict){ratio <= 1 / limit, scratch_printf("at most 1/%g", limit)};
    case WITHIN_PERCENT:
        return (struct verdict){fabs(ratio - 1) * 100 <= limit,
                                scratch_printf("within %g%%", limit)};
    case WITHIN_POINTS:
        return (struct verdict){fabs(figure->ours - figure->theirs) <= limit,
                                scratch_printf("within %g point%s", limit, limit == 1 ? "" : "s")};
    case NO_MORE:
        return (struct verdict){figure->ours <= figure->theirs, "no more"};
    case FIGURE_UNDER:
        return (struct verdict){figure->ours < limit,
                                scratch_printf("under %g %s", limit, figure->unit)};
    default:
        return (struct verdict){true, NULL};
    }
}

static const char *format_amount(double value, const char *unit)
{
    int decimals = (value < 1000) + (value < 2);
    return scratch_printf("%.*f%s%s", decimals, value, *unit == '%' ? "" : " ", unit);
}

void table_add(struct table *table, struct figure figure)
{
    struct verdict verdict = judge(&figure);
    table->has_miss |= !verdict.met;
    struct row *row = add_row(table, figure.work,
                              !verdict.target ? ""
                              : verdict.met   ? "met"
                                              : "MISSED");
    set_cell(row, COLUMN_OURS, "%s", format_amount(figure.ours, figure.unit));
    set_cell(row, COLUMN_YARDSTICK, "%s, %s", format_amount(figure.theirs, figure.unit),
             figure.yardstick);
    if (figure.goal == TIMES_LESS)
        set_cell(row, COLUMN_RATIO, "1/%.0f", floor(figure.theirs / figure.ours));
    else if (figure.theirs != 0)
        set_cell(row, COLUMN_RATIO, "%.3f", figure.ours / figure.theirs);
    set_cell(row, COLUMN_TARGET, "%s", verdict.target ?: "none");
}

void table_add_skip(struct table *table, const char *reason)
{
    add_row(table, reason, "skipped");
}

void table_add_failure(struct table *table, const char *reason)
{
    table->has_miss = true;
    add_row(table, reason, "FAILED");
}

void table_add_note(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strlcat(table->notes, scratch_printf("- %s: %s\n", table->benchmark, text), NOTES_BYTES);
}

static int cell_width(const struct row *row, enum column column)
{
    return (int)g_utf8_strlen(row->cells[column], -1);
}

static void print_row(const struct row *row, const int *widths)
{
    for (enum column column = 0; column < COLUMN_LIMIT; column++)
        printf("| %s%*s ", row->cells[column], widths[column] - cell_width(row, column), "");
    printf("|\n");
}

void table_print(const struct table *table)
{
    int widths[COLUMN_LIMIT] = {0};
    struct row rule = {0};
    for (enum column column = 0; column < COLUMN_LIMIT; column++) {
        for (unsigned index = 0; index < table->row_count; index++)
            widths[column] = MAX(widths[column], cell_width(&table->rows[index], column));
        memset(rule.cells[column], '-', widths[column]);
    }
    print_row(&table->rows[0], widths);
    print_row(&rule, widths);
    for (unsigned index = 1; index < table->row_count; index++)
        print_row(&table->rows[index], widths);
    printf("\n%s", table->notes);
}

bool table_has_miss(const struct table *table)
{
    return table->has_miss;
}
