#include "symbolize/output/page/tables.h"

void page_add_blocks(struct payload *payload, const struct document *document)
{
    struct payload_table *table = payload_add_table(payload, "blocks", "kind label text");
    for (unsigned index = 0; index < document->blocks->len; index++) {
        const struct block *block = document->blocks->pdata[index];
        payload_add_row(table, payload_pooled_text(payload, block_kind_names[block->kind]),
                        payload_text(payload, block->label), payload_text(payload, block->text));
    }
}
