#include "lib/arch/decoder.h"

bool decoder_init(struct decoder *decoder, const struct architecture *architecture, GError **error)
{
    csh capstone;
    cs_err result =
        cs_open(architecture->capstone_architecture, architecture->capstone_mode, &capstone);
    if (result != CS_ERR_OK)
        return fail(error, "cannot start capstone: %s", cs_strerror(result));
    cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    *decoder = (struct decoder){architecture, capstone, cs_malloc(capstone)};
    return true;
}

void decoder_deinit(struct decoder *decoder)
{
    cs_free(decoder->instruction, 1);
    cs_close(&decoder->capstone);
}

bool decoder_read(struct decoder *decoder, struct memory_range *code)
{
    return code->length > 0 && cs_disasm_iter(decoder->capstone, &code->bytes, &code->length,
                                              &code->address, decoder->instruction);
}

bool decoder_in_group(const struct decoder *decoder, unsigned group)
{
    return cs_insn_group(decoder->capstone, decoder->instruction, group);
}
