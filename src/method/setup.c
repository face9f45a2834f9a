#include "method/setup.h"

#include <float.h>

#include "base/memory.h"
#include "base/status.h"
#include "method/automatic.h"
#include "method/settings_hash.h"
#include "wire/message.h"

constexpr int USUAL_WARMUP = 100;
constexpr int USUAL_REPEATS = 4;
constexpr int USUAL_ARRAYS = 16;
constexpr int SHORTEST_PERIOD = 1000;
constexpr int LONGEST_PERIOD = 1 << 23;
constexpr int RESYNC_COST = 32; /* the slices add at most one part in this many to the traffic */

ectl_settings ectl_default_settings() {
    return (ectl_settings){.eta = ECTL_DEFAULT, .beta = ECTL_DEFAULT};
}

static ectl_status choose_rounds(ectl_setup *setup, const ectl_settings *settings,
                                 ectl_error *error) {
    const ectl_preset *preset = setup->preset;
    if ((unsigned)settings->start > ECTL_START_AT_GRADIENT)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "unknown start of h");
    if (settings->warmup > 0 && !preset->warms_up)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s has no warmup; ec-approximate has",
                         preset->item.name);
    if (settings->repeats > (preset->parts == ECTL_REPEATED ? ECTL_MAX_REPEATS : 0))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "only neolithic takes repeats, from 1 to %d",
                         ECTL_MAX_REPEATS);
    if (settings->start == ECTL_START_AT_GRADIENT && preset->parts == ECTL_REPEATED)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s has no h to start", preset->item.name);
    setup->starts_at_gradient =
        settings->start ? settings->start == ECTL_START_AT_GRADIENT : preset->starts_at_gradient;
    if (preset->warms_up)
        setup->warmup = settings->warmup ? settings->warmup : USUAL_WARMUP;
    setup->parts = preset->parts == ECTL_PART_FOR_H ? 2 : 1;
    /* With an exact compressor or an absolute error, a second part would hold nothing. */
    const bool worth_repeating = setup->tuning.delta > 0 && setup->tuning.delta < 1;
    if (preset->parts == ECTL_REPEATED)
        setup->parts = settings->repeats ? settings->repeats : worth_repeating ? USUAL_REPEATS : 1;
    return ECTL_OK;
}

static size_t largest_message(const ectl_setup *setup) {
    return ectl_message_size(setup->parts, setup->largest.size, 0);
}

static ectl_status choose_period(ectl_setup *setup, uint32_t given, ectl_error *error) {
    if (given > LONGEST_PERIOD || (given > 0 && setup->dim / given >= UINT32_MAX))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "resync_period must be at most 2^23, and more than dim / 2^32");
    size_t affordable = RESYNC_COST * setup->dim * sizeof(float) / largest_message(setup);
    size_t automatic = ectl_min(ectl_max(affordable, SHORTEST_PERIOD), LONGEST_PERIOD);
    if (setup->keeps_h)
        setup->resync_period = given ? given : (uint32_t)automatic;
    return ECTL_OK;
}

/* One sender has no others to differ from, so plain error feedback serves. */
static ectl_settings downlink_of(const ectl_settings *uplink, const ectl_preset *preset) {
    const bool dense = strcmp(uplink->downlink, "none") == 0;
    const bool repeats = !dense && preset->parts == ECTL_REPEATED;
    ectl_settings downlink = ectl_default_settings();
    downlink.method = dense ? "sgd" : repeats ? uplink->method : "ec";
    downlink.compressor = uplink->downlink;
    downlink.arrays = uplink->arrays;
    downlink.array_count = uplink->array_count;
    downlink.repeats = repeats ? uplink->repeats : 0;
    return downlink;
}

static ectl_status choose_method(ectl_setup *setup, const ectl_settings *settings,
                                 ectl_error *error) {
    ECTL_TRY(ectl_preset_named(settings->method, &setup->preset, error));
    setup->no_overshoot = settings->no_overshoot;
    setup->tuning.spec.shapes = ectl_slice_shapes(&setup->slicing, settings);
    ECTL_TRY(ectl_tuning_resolve(ectl_footing_of(setup), settings->compressor, settings->eta,
                                 settings->beta, &setup->tuning, error));
    setup->largest = setup->tuning.spec.family->largest_payload(&setup->tuning.spec, setup->dim);
    ECTL_TRY(choose_rounds(setup, settings, error));
    setup->keeps_e = ectl_feeds_back(setup->preset, &setup->tuning);
    setup->keeps_h = setup->tuning.beta > 0 || setup->starts_at_gradient || setup->warmup > 0;
    setup->error_outside = settings->error_outside;
    if (setup->error_outside &&
        (!setup->keeps_e || setup->tuning.eta != 1 || setup->keeps_h || setup->parts > 1))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "only plain ec can leave its error outside");
    setup->keeps_e &= !setup->error_outside;
    ECTL_TRY(choose_period(setup, settings->resync_period, error));
    setup->hash = ectl_settings_hash(setup, settings);
    return ECTL_OK;
}

static ectl_status choose_machine(ectl_setup *setup, const ectl_settings *settings,
                                  ectl_error *error) {
    ECTL_TRY(ectl_device_named(settings->device, setup->dim, &setup->gpu_number, error));
    if (setup->gpu_number >= 0)
        ECTL_TRY(ectl_check_runs_on_gpu(&setup->tuning.spec, error));
    setup->machine.backend = setup->gpu_number >= 0 ? &ectl_cuda()->backend : &ectl_host;
    setup->machine.kernels = ectl_kernels_named(settings->isa);
    if (setup->machine.kernels)
        return ECTL_OK;
    ectl_explain(error, "this CPU has no instruction set '%.64s'; choose from", settings->isa);
    for (size_t i = 0; ectl_isa(i); i++)
        ectl_explain_more(error, "%s %s", i ? "," : "", ectl_isa(i));
    return ECTL_BAD_ARGUMENT;
}

ectl_status ectl_setup_resolve(ectl_setup *setup, const ectl_settings *settings,
                               ectl_error *error) {
    if (!settings)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the settings are NULL");
    if (settings->receiver && !settings->downlink)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "a receiver needs the downlink's compressor");
    uint64_t whole_dim;
    ECTL_TRY(ectl_layout_measure(settings, &whole_dim, error));
    ectl_settings chosen = *settings;
    ectl_spec_text room;
    ectl_choose(&chosen, whole_dim, room);
    /* Both directions must cut the same slices. */
    const bool by_rows = ectl_needs_shapes(chosen.compressor) || ectl_needs_shapes(chosen.downlink);
    ECTL_TRY(ectl_slicing_resolve(&setup->slicing, settings, whole_dim, by_rows, error));
    setup->dim = ectl_slice_dim(&setup->slicing);
    if (settings->receiver) {
        const ectl_preset *uplink;
        ECTL_TRY(ectl_preset_named(chosen.method, &uplink, error));
        chosen = downlink_of(&chosen, uplink);
    }
    ECTL_TRY(choose_method(setup, &chosen, error));
    return choose_machine(setup, settings, error);
}

ectl_status ectl_setup_create(ectl_setup *setup, const ectl_settings *settings, uint32_t senders,
                              ectl_error *error) {
    ECTL_TRY(ectl_setup_resolve(setup, settings, error));
    ECTL_TRY(ectl_layout_create(&setup->layout, settings, setup->slicing.whole_dim, error));
    setup->tuning.spec.shapes.arrays = setup->layout.arrays;
    ECTL_TRY(
        ectl_slicing_reserve(&setup->slicing, ectl_max(setup->layout.count, USUAL_ARRAYS), error));
    ECTL_TRY(ectl_team_create(settings->threads, setup->dim, &setup->machine.team, error));
    if (setup->gpu_number < 0)
        return ECTL_OK;
    return ectl_cuda()->open(&setup->machine, setup->gpu_number, setup->layout.count,
                             &setup->largest, senders * setup->parts, error);
}

void ectl_setup_release(ectl_setup *setup) {
    if (setup->machine.gpu)
        ectl_cuda()->close(setup->machine.gpu);
    ectl_team_destroy(setup->machine.team);
    ectl_layout_release(&setup->layout);
    ectl_release(setup->slicing.pieces);
}

void ectl_setup_use_stream(ectl_setup *setup, void *stream) {
    if (setup->machine.gpu)
        ectl_cuda()->use_stream(setup->machine.gpu, stream);
}

bool ectl_allocate_vectors(const ectl_setup *setup, size_t count, float **vectors) {
    *vectors =
        count > 0 ? setup->machine.backend->allocate(&setup->machine, count, setup->dim) : nullptr;
    return count == 0 || *vectors;
}

void ectl_release_vectors(const ectl_setup *setup, float *vectors) {
    if (vectors)
        setup->machine.backend->release(&setup->machine, vectors);
}

static bool is_open(ectl_coefficient which) {
    return which != ECTL_ZERO && which != ECTL_ONE;
}

ectl_status ectl_describe(const ectl_settings *settings, ectl_description *description,
                          ectl_error *error) {
    ectl_setup setup = {};
    ECTL_TRY(ectl_setup_resolve(&setup, settings, error));
    const ectl_spec *spec = &setup.tuning.spec;
    *description = (ectl_description){
        .dim = setup.slicing.whole_dim,
        .density = (double)setup.largest.count / (double)setup.dim,
        .message_bytes = largest_message(&setup),
        .scale = setup.tuning.scale,
        .delta = setup.tuning.delta,
        .tunes_eta = is_open(setup.preset->eta),
        .tunes_beta = is_open(setup.preset->beta),
        .eta = setup.tuning.eta,
        .beta = setup.tuning.beta,
        .resync_period = setup.resync_period,
        .starts_at_gradient = setup.starts_at_gradient,
        .warmup = setup.warmup,
        .parts = (uint32_t)setup.parts,
        .running_means = setup.preset->filters,
        .keeps_error = setup.keeps_e,
        .keeps_estimator = setup.keeps_h,
        .factors_matrices = spec->family->needs_shapes,
        .repeats = setup.preset->parts == ECTL_REPEATED,
        .gossips = setup.preset->gossips,
        .starts_at_optimum = setup.preset->starts_at_optimum && setup.starts_at_gradient,
        .isa = setup.machine.kernels->name,
    };
    strncpy(description->method, setup.preset->item.name, sizeof description->method - 1);
    memcpy(description->compressor, spec->text, sizeof spec->text);
    return ECTL_OK;
}

ectl_range ectl_resync_slice(const ectl_setup *setup, uint64_t round) {
    uint64_t period = setup->resync_period;
    if (period == 0)
        return (ectl_range){0, 0};
    uint64_t slice = round % period;
    return (ectl_range){setup->dim * slice / period, setup->dim * (slice + 1) / period};
}

size_t ectl_longest_resync_slice(const ectl_setup *setup) {
    return setup->keeps_h ? ectl_ceil_div(setup->dim, setup->resync_period) : 0;
}

size_t ectl_longest_message(const ectl_setup *setup) {
    const size_t dense_start = setup->starts_at_gradient
                                   ? ectl_message_size(1, ectl_dense_payload(setup->dim).size, 0)
                                   : 0;
    return ectl_max(largest_message(setup), dense_start) +
           ectl_longest_resync_slice(setup) * sizeof(float);
}

ectl_status ectl_check_factor(double factor, ectl_error *error) {
    if (!(factor >= 0 && factor <= FLT_MAX))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "a rescaling factor must be finite and not negative, not %g", factor);
    return ECTL_OK;
}
