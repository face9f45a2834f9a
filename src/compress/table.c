#include "base/status.h"
#include "compress/compressor.h"
#include "method/layout.h"

static const ectl_family *const families[] = {
    &ectl_none,       &ectl_topk,           &ectl_randk,        &ectl_randk_biased,
    &ectl_adaptive,   &ectl_round_unbiased, &ectl_round_biased, &ectl_natural,
    &ectl_dither_exp, &ectl_dither_natural, &ectl_topk_dither,  &ectl_threshold,
    &ectl_round_int,  &ectl_dither_biased,  &ectl_sign,         &ectl_lowrank,
};

const ectl_family *ectl_family_at(size_t index) {
    return index < sizeof families / sizeof(const ectl_family *) ? families[index] : nullptr;
}

const ectl_item *ectl_compressor(size_t index) {
    const ectl_family *family = ectl_family_at(index);
    return family ? &family->item : nullptr;
}

ectl_constants ectl_constants_of(const ectl_spec *spec, uint64_t dim) {
    const ectl_family *family = spec->family;
    ectl_constants constants = family->constants(spec, dim);
    memcpy(constants.name, spec->text, sizeof spec->text);
    constants.random = family->random;
    constants.bits_per_entry = 8 * (double)family->largest_payload(spec, dim).size / (double)dim;
    ectl_constants_complete(&constants, family->poster);
    return constants;
}

ectl_status ectl_compressor_constants(const char *compressor, uint64_t dim,
                                      ectl_constants *constants, ectl_error *error) {
    ectl_spec spec;
    ECTL_TRY(ectl_layout_measure(&(ectl_settings){.dim = dim}, &dim, error));
    ECTL_TRY(ectl_spec_parse(compressor ? compressor : "", dim, &spec, error));
    *constants = ectl_constants_of(&spec, dim);
    return ECTL_OK;
}
