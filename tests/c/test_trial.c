/* That `econtrol zoo --check` fails when it should. */
#include "support.h"
#include "theory/trial.h"

static bool breaks(const char *spec, ectl_abc factors, double delta_factor) {
    constexpr int DIM = 50;
    ectl_constants stated;
    assert_int_equal(ectl_compressor_constants(spec, DIM, &stated, nullptr), ECTL_OK);
    stated.abc.B *= 1 + factors.B;
    stated.abc.C *= 1 + factors.C;
    stated.abc.b *= 1 + factors.b;
    stated.abc.c *= 1 + factors.c;
    stated.delta *= 1 + delta_factor;
    trial run = trial_open(&stated, DIM);
    assert_true(trial_add_hard_vectors(&run, &(failure){}));
    return run.broken;
}

static void a_constant_that_is_a_tenth_too_good_is_caught(void **) {
    const char *const specs[] = {"topk:10%", "randk:10%", "adaptive", "natural", "round-biased:3"};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        assert_false(breaks(specs[i], (ectl_abc){}, 0));
        assert_true(breaks(specs[i], (ectl_abc){.B = -0.1}, 0));
        assert_true(breaks(specs[i], (ectl_abc){.b = 0.1}, 0));
        assert_true(breaks(specs[i], (ectl_abc){}, 0.1));
    }
    assert_true(breaks("threshold:0.3", (ectl_abc){.c = -0.1}, 0));
    assert_true(breaks("round-int:7", (ectl_abc){.C = -0.1}, 0));
}

int main() {
    const struct CMUnitTest tests[] = {TEST(a_constant_that_is_a_tenth_too_good_is_caught)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
