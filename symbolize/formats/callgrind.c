#include "symbolize/formats/formats.h"

bool write_callgrind(const struct format_request *request G_GNUC_UNUSED, GError **error)
{
    return fail(error, "this format is not built yet");
}
