#include "tests/support/text_file.h"

#include "host/files.h"
#include "tests/support/test.h"

char *text_file_read(const char *path)
{
    bytes text = {0};
    error err;
    expect_ok(file_read(path, &text, &err), &err);
    expect(array_push(&text, 0), "out of memory");
    return (char *)text.items;
}

glob_t manual_pages(void)
{
    glob_t pages;
    assert_int_equal(glob("README.md", 0, NULL, &pages), 0);
    assert_int_equal(glob("docs/*.md", GLOB_APPEND, NULL, &pages), 0);
    return pages;
}
