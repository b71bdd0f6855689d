/* Every kind of column, as text and as data. */
#include <math.h>
#include <stdlib.h>

#include "symbolize/output/documents/document_writer.h"
#include "tests/support/testing.h"

static const struct column columns[] = {
    {"CHANGE", COLUMN_SIGNED_TIME, "change_us"},
    {"BY", COLUMN_SIGNED_FRACTION, "by"},
    {"PART", COLUMN_FRACTION, "part"},
    {"MEAN", COLUMN_REAL, "mean"},
    {NOT_IN_TEXT, COLUMN_FLAG, "flag"},
    {"TEXT", COLUMN_VERBATIM, "text"},
    {"VERDICT", COLUMN_WORD, NULL},
    {0},
};

static void expect_output(document_writer *write, unsigned width, const char *expected)
{
    struct document *document = document_create(1);
    struct block *table = document_add_table(document, "rows", columns);
    table_add_row(table, {.change = -1500}, {.real = -0.25}, {.real = 1}, {.real = 2.5}, {1},
                  {.text = "  if (a<b && c>d) return;"}, {.text = "shrank"});
    table_add_row(table, {.change = 20}, {.real = 3}, {.real = 0}, {.real = NAN}, {0},
                  {.text = "}"}, {.text = "grew"});
    g_autofree char *text = NULL;
    size_t length;
    struct document_output output = {.stream = open_memstream(&text, &length),
                                     .style.columns = width};
    assert_true(write(document, &output, NULL));
    fclose(output.stream);
    document_destroy(document);
    assert_string_equal(text, expected);
}

TEST(figures_have_signs_and_units)
{
    expect_output(document_write_text, 0,
                  "  CHANGE       BY    PART  MEAN  TEXT                       VERDICT\n"
                  "-1.50 ms   -25.0%  100.0%  2.50    if (a<b && c>d) return;  shrank\n"
                  "+20.0 us  +300.0%       -     -  }                          grew\n");
}

TEST(a_narrow_page_cuts_verbatim_text_at_the_right_and_keeps_words)
{
    expect_output(document_write_text, 35,
                  "  CHANGE  TEXT              VERDICT\n"
                  "-1.50 ms    if (a<b &&...   shrank\n"
                  "+20.0 us  }                 grew\n");
}

TEST(a_negative_number_stays_a_number_in_csv)
{
    expect_output(document_write_csv, 0,
                  "change_us,by,part,mean,flag,text\r\n"
                  "-1500,-0.25,1,2.5,true,\"  if (a<b && c>d) return;\"\r\n"
                  "20,3,0,,false,}\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_have_signs_and_units),
        cmocka_unit_test(a_narrow_page_cuts_verbatim_text_at_the_right_and_keeps_words),
        cmocka_unit_test(a_negative_number_stays_a_number_in_csv),
    };
    return run_test_group(tests);
}
