#include "federation/terms.h"

#include <stdio.h>

#include "base/status.h"
#include "method/automatic.h"
#include "method/setup.h"

static ectl_status name_uplink(ectl_settings up, ectl_federation *names, ectl_error *error) {
    uint64_t dim;
    ECTL_TRY(ectl_layout_measure(&up, &dim, error));
    ectl_spec_text room;
    if (ectl_is_auto(up.method)) {
        if (up.eta != ECTL_DEFAULT || up.beta != ECTL_DEFAULT || up.start != ECTL_START_DEFAULT)
            return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                             "to set eta, beta or start, name the method");
        up.method = "ec"; /* h gained nothing in so few rounds, and takes a vector for each node */
        if (ectl_is_auto(up.compressor))
            up.compressor = ectl_hundredth(&up, dim, room);
    }
    ectl_description described;
    ECTL_TRY(ectl_describe(&up, &described, error));
    if (described.gossips)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "%s has no server, so it cannot have a hub",
                         described.method);
    /* An exact compressor leaves no error to keep. */
    const bool exact = strcmp(described.compressor, "none") == 0;
    snprintf(names->method, sizeof names->method, "%s",
             exact && strcmp(up.method, "ec") == 0 ? "sgd" : described.method);
    memcpy(names->compressor, described.compressor, ECTL_SPEC_SIZE);
    return ECTL_OK;
}

static const char *wanted_downlink(const ectl_settings *settings, const ectl_federation *names,
                                   uint64_t dim, ectl_spec_text room) {
    if (!ectl_is_auto(settings->downlink))
        return settings->downlink;
    const bool follows_uplink =
        !ectl_is_auto(settings->compressor) || strcmp(names->compressor, "none") == 0;
    return !settings->downlink && follows_uplink ? names->compressor
                                                 : ectl_hundredth(settings, dim, room);
}

ectl_status ectl_terms_resolve(const ectl_settings *settings, ectl_terms *terms,
                               ectl_error *error) {
    if (!settings)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the settings are NULL");
    if (settings->slices > 1 || settings->error_outside || settings->receiver ||
        (settings->device && strcmp(settings->device, "cpu") != 0))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT,
                         "a federation takes no slices, error_outside, receiver or GPU");
    terms->up = *settings;
    terms->up.downlink = nullptr;
    terms->up.rollback = terms->up.keep_client_estimators = false;
    /* Sending too much, as `lowrank` does for gradients, amplifies the swings of sampled rounds. */
    terms->up.no_overshoot = true;
    ECTL_TRY(name_uplink(terms->up, &terms->names, error));
    terms->up.method = terms->names.method;
    terms->up.compressor = terms->names.compressor;
    terms->down_adapts = ectl_is_auto(settings->method);
    terms->up_adapts = terms->down_adapts && strcmp(terms->up.method, "ec") == 0;

    ectl_settings *down = &terms->down;
    *down = ectl_default_settings();
    ECTL_TRY(ectl_layout_measure(settings, &down->dim, error));
    ectl_spec_text room;
    down->method = "ec";
    down->compressor = wanted_downlink(settings, &terms->names, down->dim, room);
    down->arrays = settings->arrays;
    down->array_count = settings->array_count;
    down->seed = ~settings->seed;
    down->threads = settings->threads;
    down->isa = settings->isa;
    down->no_overshoot = true;
    ectl_description described;
    ECTL_TRY(ectl_describe(down, &described, error));
    down->compressor = memcpy(terms->names.downlink, described.compressor, ECTL_SPEC_SIZE);
    return ECTL_OK;
}

ectl_status ectl_plan_federation(const ectl_settings *settings, ectl_federation *federation,
                                 ectl_error *error) {
    ectl_terms terms = {};
    ECTL_TRY(ectl_terms_resolve(settings, &terms, error));
    *federation = terms.names;
    return ECTL_OK;
}

ectl_status ectl_check_federated(ectl_machine machine, const void *values, uint64_t dim,
                                 const char *noun, ectl_error *error) {
    if (!values)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the %s is NULL", noun);
    const ectl_key peak = machine.backend->peak(&machine, values, ECTL_FP32, dim);
    if (peak >= ECTL_KEY_INFINITY)
        return ECTL_FAIL(error, ECTL_NOT_FINITE, "the %s holds NaN or infinity", noun);
    if (peak >= ectl_key_of(ECTL_MAX_FEDERATED))
        return ECTL_FAIL(error, ECTL_OVERFLOW, "the %s holds %g, and the limit is 2^60", noun,
                         (double)ectl_magnitude_of(peak));
    return ECTL_OK;
}
