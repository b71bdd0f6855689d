#include "symbolize/views/lines/code_rows.h"

#include "lib/base/row_index.h"

enum {
    /* Of a function with no symbol: how far beyond its last sample its end is looked for. */
    MAX_TAIL_BYTES = 64
};

/* An address at which the function has time. */
struct spot {
    uint64_t address;
    uint64_t host;
    uint32_t location;
    bool inlined;
    bool was_running; /* so an instruction starts there, where a caller's address is within one */
};

struct decoding {
    struct module_code *code;
    const struct profile_function *function;
    GArray *rows;
    uint64_t decoded;
};

static int compare_spots(const void *left_pointer, const void *right_pointer)
{
    const struct spot *left = left_pointer, *right = right_pointer;
    return (left->address > right->address) - (left->address < right->address);
}

/* Gives a place to each frame of the function, by its location. */
static void place_frames(const struct profile *profile, uint32_t function,
                         const uint32_t *location_places, uint32_t *frame_places)
{
    for (uint32_t number = 1; number < profile->locations->len; number++) {
        const struct profile_location *location = profile_location(profile, number);
        for (uint32_t level = 0; level < location->frame_count; level++)
            if (profile_frame(profile, location->first_frame + level)->function == function)
                frame_places[location->first_frame + level] =
                    location_places ? location_places[number] : number;
    }
}

static GArray *find_spots(const struct view_request *request, struct module_code *code,
                          uint32_t function, const struct place_time *location_times)
{
    const struct profile *profile = request->profile;
    GArray *spots = g_array_new(false, false, sizeof(struct spot));
    for (uint32_t number = 1; number < profile->locations->len; number++) {
        if (location_times[number].total_us == 0)
            continue;
        const struct profile_location *location = profile_location(profile, number);
        struct code_symbol symbol = code_symbol(code, location->address);
        struct spot spot = {
            .address = location->address,
            .host = symbol.name ? symbol.address : location->function_address,
            .location = number,
            .inlined = profile_frame(profile, location->first_frame)->function != function,
            .was_running = location_times[number].self_us > 0,
        };
        if (symbol.name || spot.host < spot.address || spot.was_running)
            rows_append(spots, &spot);
    }
    g_array_sort(spots, compare_spots);
    return spots;
}

/* False if the instruction belongs only to the function that this one is inlined in. */
static bool find_lines(const struct decoding *decoding, bool inlined, struct code_row *row)
{
    const GArray *array = code_frames(decoding->code, row->instruction.address);
    const struct source_frame *frames = (const void *)array->data;
    if (array->len == 0)
        return !inlined;
    unsigned level = array->len - 1;
    while (level > 0 && (frames[level].name != decoding->function->name ||
                         frames[level].definition.line != decoding->function->line))
        level--;
    row->position = frames[level].position;
    if (level + 1 < array->len)
        row->inlined = frames[array->len - 1];
    return level > 0 || !inlined;
}

/* Decodes the real function of some spots. After bytes that cannot be decoded, it goes on at the
 * next address that is known to start an instruction. */
static void decode_host(struct decoding *decoding, const struct spot *spot, const struct spot *end)
{
    struct code_symbol symbol = code_symbol(decoding->code, spot->address);
    uint64_t last = end[-1].address;
    uint64_t limit = symbol.name ? symbol.address + symbol.bytes : last + MAX_TAIL_BYTES;
    bool inlined = true;
    for (const struct spot *each = spot; each < end; each++)
        inlined &= each->inlined;
    uint64_t host = spot->host;
    for (uint64_t address = host; address < limit && decoding->decoded++ < MAX_CODE_ROWS;) {
        struct code_row row = {.host = host};
        if (code_decode(decoding->code, address, &row.instruction)) {
            if (find_lines(decoding, inlined, &row))
                rows_append(decoding->rows, &row);
            address += row.instruction.bytes;
            if (!symbol.name && address > last && row.instruction.ends_flow)
                return;
            continue;
        }
        while (spot < end && spot->address + !spot->was_running <= address)
            spot++;
        address = spot < end ? spot->address + !spot->was_running : limit;
    }
}

/* By location, one more than the index of its row. Free it with g_free. */
static uint32_t *match_rows(const struct profile *profile, const GArray *spots, const GArray *rows)
{
    uint32_t *places = g_new0(uint32_t, profile->locations->len);
    const struct code_row *all = (const void *)rows->data;
    for (unsigned index = 0, row = 0; index < spots->len; index++) {
        const struct spot *spot = &g_array_index(spots, struct spot, index);
        while (row < rows->len &&
               all[row].instruction.address + all[row].instruction.bytes <= spot->address)
            row++;
        if (row < rows->len && all[row].instruction.address <= spot->address)
            places[spot->location] = row + 1;
    }
    return places;
}

static GArray *decode_spots(struct module_code *code, const struct profile_function *function,
                            const GArray *spots)
{
    struct decoding decoding = {code, function,
                                .rows = g_array_new(false, false, sizeof(struct code_row))};
    const struct spot *all = (const void *)spots->data;
    for (unsigned first = 0, end = 0; first < spots->len; first = end) {
        while (end < spots->len && all[end].host == all[first].host)
            end++;
        decode_host(&decoding, all + first, all + end);
    }
    return decoding.rows;
}

GArray *code_rows(const struct view_request *request, struct module_code *code, uint32_t function,
                  uint64_t *lost_us, GError **error)
{
    const struct profile *profile = request->profile;
    g_autofree uint32_t *frame_places = g_new0(uint32_t, profile->frames->len);
    place_frames(profile, function, NULL, frame_places);
    g_autofree struct place_time *location_times =
        place_times(request, frame_places, profile->locations->len, error);
    if (!location_times)
        return NULL;
    g_autoptr(GArray) spots = find_spots(request, code, function, location_times);
    g_autoptr(GArray) rows = decode_spots(code, profile_function(profile, function), spots);

    g_autofree uint32_t *location_places = match_rows(profile, spots, rows);
    uint32_t lost = rows->len + 1;
    for (uint32_t number = 1; number < profile->locations->len; number++)
        location_places[number] = location_places[number] ?: lost;
    place_frames(profile, function, location_places, frame_places);
    g_autofree struct place_time *times = place_times(request, frame_places, lost + 1, error);
    if (!times)
        return NULL;
    for (unsigned row = 0; row < rows->len; row++)
        g_array_index(rows, struct code_row, row).time = times[row + 1];
    *lost_us = times[lost].total_us;
    return g_steal_pointer(&rows);
}
