#include "support.h"

static ectl_description describe(ectl_settings settings) {
    ectl_description description;
    assert_ok(ectl_describe(&settings, &description, &last_error));
    return description;
}

static ectl_description described(const char *method, const char *compressor, uint64_t dim) {
    return describe(settings_for(method, compressor, dim));
}

static ectl_status try_describe(ectl_settings settings) {
    return ectl_describe(&settings, &(ectl_description){}, &last_error);
}

static void a_named_method_keeps_a_tenth_by_default(void **) {
    assert_string_equal(described("auto", "topk:1%", 300).method, "damped");
    assert_string_equal(described("auto", "lowrank:1%", 300).method, "ec");
    ectl_description description = described("econtrol", nullptr, 300);
    assert_string_equal(description.compressor, "topk:10%");
    assert_true(description.delta == 30.0 / 300);
    assert_true(description.eta == (double)0.1F && description.beta == 1);
    assert_string_equal(described("sgd", "auto", 300).compressor, "none");
}

static void only_needed_state_is_kept(void **) {
    const struct {
        const char *method;
        bool e;
        bool h;
    } cases[] = {{"sgd", false, false},
                 {"compressed-sgd", false, false},
                 {"ec", true, false},
                 {"ef21", false, true},
                 {"econtrol", true, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ectl_description description = described(cases[i].method, nullptr, 100);
        assert_int_equal(description.keeps_error, cases[i].e);
        assert_int_equal(description.keeps_estimator, cases[i].h);
    }
}

static void shares_round_up_exactly(void **) {
    assert_true(described("ec", "topk:7%", 100).delta == 7.0 / 100);
    assert_true(described("ec", "topk:10%", 301).delta == 31.0 / 301);
    assert_true(described("ec", "topk:0.0000001%", 1000).delta == 1.0 / 1000);
    assert_true(described("ec", "topk:0.01%", ECTL_MAX_DIM).delta == 109951163 / 0x1p40);
    assert_true(described("ec", "topk:5000", 1000).delta == 1);
}

static void one_meaning_has_one_spelling(void **) {
    assert_string_equal(described("ec", "topk:01.250%,block=64,values=q4", 999).compressor,
                        "topk:1.25%,values=q4,block=64");
    assert_string_equal(described("ec", "topk:.05%,values=fp32", 999).compressor, "topk:0.05%");
    const char *const cases[][2] = {
        {"topk:1e3", "topk:1000"},
        {"topk:1e-7%", "topk:0.0000001%"},
        {"threshold:1.50E-9", "threshold:1.5e-9"},
        {"threshold:0.30000000000000004", "threshold:0.3"},
        {"round-int:12e+20", "round-int:1.2e21"},
        {"dither-exp:04,norm=2.0,base=2", "dither-exp:4"},
        {"topk-dither:5,norm=inf,base=1.5,levels=3", "topk-dither:5,levels=3,base=1.5,norm=inf"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(described("ec", cases[i][0], 999).compressor, cases[i][1]);
}

static void the_catalogue_lists_what_works(void **) {
    size_t methods = 0;
    for (; ectl_method(methods); methods++)
        assert_string_equal(described(ectl_method(methods)->name, nullptr, 9).method,
                            ectl_method(methods)->name);
    assert_int_equal(methods, 14);
    for (size_t i = 0; ectl_compressor(i); i++)
        assert_string_equal(described("ec", ectl_compressor(i)->example, 9).compressor,
                            ectl_compressor(i)->example);
}

static void bad_specs_name_the_cause(void **) {
    const char *const cases[][2] = {
        {"", "unknown compressor"},
        {"top-k:1%", "choose from auto, none, topk"},
        {"topk", "like topk:1%"},
        {"topk:0", "not '0'"},
        {"topk:0.1", "not '0.1'"},
        {"topk:-1%", "not '-1%'"},
        {"topk:101%", "not '101%'"},
        {"topk:%", "not '%'"},
        {"topk:1e", "not '1e'"},
        {"topk:1.2.3%", "not '1.2.3%'"},
        {"topk:99999999999999999999999", "whole number"},
        {"topk:1%,", "no option ''"},
        {"topk:1%,value=q8", "no option 'value'"},
        {"topk:1%,values=q3", "fp32, bf16, q8, q4, q2, sign"},
        {"topk:1%,values", "values= needs"},
        {"topk:1%,block=0", "from 1 to 65536"},
        {"topk:1%,block=65537", "from 1 to 65536"},
        {"topk:1%,block=2,block=2", "twice"},
        {"threshold", "like threshold:0.01"},
        {"threshold:1e-31", "from 1e-30 to 1e30"},
        {"threshold:1e99999999999", "from 1e-30 to 1e30"},
        {"round-int:nan", "not 'nan'"},
        {"round-biased:1", "from 1.1 to 256"},
        {"dither-exp:0", "from 1 to 127"},
        {"dither-exp:3,norm=0.5", "norm= needs"},
        {"dither-natural:3,base=4", "no option 'base'"},
        {"topk-dither:1%,levels=1.5", "levels= needs"},
        {"sampling:0.1", "--estimator"},
        {"none:1", "takes no value"},
        {"none,values=q8", "no option 'values'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(try_describe(settings_for("ec", cases[i][0], 100)), ECTL_BAD_ARGUMENT,
                       cases[i][1]);
}

static void unbiased_compressors_are_rescaled_where_needed(void **) {
    assert_true(described("compressed-sgd", "randk:25%", 100).scale == 1);
    assert_true(described("diana", "randk:25%", 100).scale == 1);
    assert_true(described("diana", "randk:25%", 100).beta == 0.25);
    assert_true(described("ec", "randk:25%", 100).scale == 0.25);
    assert_true(described("ef21", "natural", 100).scale == 8.0 / 9);
    assert_true(described("ec", "dither-biased", 64).scale == 1.0 / 64);
    assert_true(described("econtrol", "randk:25%", 100).eta == 0.25 / 4);
    assert_true(described("damped", "topk:25%", 100).beta == 0.25);
}

static void pairs_that_cannot_work_are_refused(void **) {
    const ectl_status bad = ECTL_BAD_ARGUMENT;
    ectl_settings settings = settings_for(nullptr, nullptr, 9);
    size_t pairs = 0;
    while (choose_pair(pairs, &settings))
        pairs++;
    assert_int_equal(pairs, 12 * 17 + 1 + 6); /* sgd takes one, and diana the unbiased */
    assert_refused(try_describe(settings_for("diana", "topk:1", 9)), bad, "needs an unbiased");
    settings = settings_for("diana", nullptr, 9);
    settings.eta = 0.5;
    assert_refused(try_describe(settings), bad, "diana needs eta = 0");
    settings.method = "neolithic";
    assert_refused(try_describe(settings), bad, "neolithic needs eta = 1");
    settings.method = "ef21-sgdm";
    settings.eta = 0;
    assert_refused(try_describe(settings), bad, "an eta above 0");
    settings = settings_for("ec", nullptr, 9);
    settings.repeats = 2;
    assert_refused(try_describe(settings), bad, "only neolithic");
    settings.warmup = 2;
    assert_refused(try_describe(settings), bad, "no warmup");
}

static void bad_settings_name_the_cause(void **) {
    const ectl_status bad = ECTL_BAD_ARGUMENT;
    assert_refused(try_describe(settings_for("EC", nullptr, 9)), bad, "unknown method 'EC'");
    assert_refused(try_describe(settings_for("sgd", "topk:1", 9)), bad, "does not compress");
    assert_refused(try_describe(settings_for("ec", nullptr, 0)), bad, "1 to 2^40");
    assert_refused(try_describe(settings_for("ec", nullptr, ECTL_MAX_DIM + 1)), bad, "1 to 2^40");
    assert_refused(try_describe(settings_for("ec", "topk:1%", ECTL_MAX_DIM)), bad, "at most 2^30");
    ectl_settings settings = settings_for("ec", nullptr, 9);
    settings.eta = NAN;
    assert_refused(try_describe(settings), bad, "eta must lie between 0 and 1");
    settings.eta = 1;
    settings.beta = 1.5;
    assert_refused(try_describe(settings), bad, "beta must lie between 0 and 1");
    settings.beta = 0;
    settings.isa = "mmx";
    assert_refused(try_describe(settings), bad, "scalar");
    settings.isa = nullptr;
    settings.arrays = &(ectl_array){"w", (uint64_t[]){2, 4}, 2};
    settings.array_count = 1;
    assert_refused(try_describe(settings), bad, "the arrays hold 8");
}

static void auto_heeds_sampling_and_generosity(void **) {
    ectl_settings settings = settings_for(nullptr, nullptr, 1000);
    assert_true(describe(settings).keeps_estimator);
    settings.sampled = true;
    assert_false(describe(settings).keeps_estimator);
    settings.method = "damped";
    assert_true(describe(settings).keeps_estimator);

    settings = settings_for(nullptr, nullptr, 0);
    settings.arrays = &(ectl_array){"w", (uint64_t[]){210, 100}, 2};
    settings.array_count = 1;
    assert_string_equal(describe(settings).compressor, "lowrank:448");
    settings.generous = true;
    assert_string_equal(describe(settings).compressor, "lowrank:954");
}

static void each_rank_owns_one_run_of_items(void **) {
    for (uint32_t ranks = 1; ranks < 9; ranks++)
        for (uint32_t count = 1; count < 20; count++)
            for (uint32_t item = 0; item < count; item++) {
                const uint32_t owner = ectl_owner(item, count, ranks);
                assert_in_range(item, ectl_first_owned(owner, count, ranks),
                                ectl_first_owned(owner + 1, count, ranks) - 1);
            }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(a_named_method_keeps_a_tenth_by_default),
        TEST(auto_heeds_sampling_and_generosity),
        TEST(each_rank_owns_one_run_of_items),
        TEST(only_needed_state_is_kept),
        TEST(shares_round_up_exactly),
        TEST(one_meaning_has_one_spelling),
        TEST(the_catalogue_lists_what_works),
        TEST(bad_specs_name_the_cause),
        TEST(bad_settings_name_the_cause),
        TEST(unbiased_compressors_are_rescaled_where_needed),
        TEST(pairs_that_cannot_work_are_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
