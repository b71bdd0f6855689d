#include "symbolize/views/views.h"

bool view_waits(const struct view_request *request G_GNUC_UNUSED, GError **error)
{
    return fail(error, "this view is not built yet");
}
