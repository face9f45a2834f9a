/* The command's quick way to write a number, against printf. */
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "data/numbers.h"
#undef COUNT_OF
#include "support.h"

static void assert_as_printf(double value) {
    for (int digits = 1; digits <= 9; digits++) {
        numeral ours;
        char expected[sizeof ours.text];
        const int length = snprintf(expected, sizeof expected, "%.*g", digits, value);
        assert_int_equal(write_rounded(&ours, value, digits), length);
        assert_string_equal(ours.text, expected);
    }
}

static void edges_and_ties_are_written_as_by_printf(void **) {
    const double figures[] = {0, 1, 1.5, 2.5, 1.25, 9.5, 9.999995, 9.999999995, 1.000005, INFINITY};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        for (int exponent = -70; exponent <= 40; exponent++) {
            const double value = figures[i] * pow(10, exponent);
            assert_as_printf(value);
            assert_as_printf(-nextafter(value, 0));
            assert_as_printf(nextafter(value, INFINITY));
        }
    }
}

static void random_numbers_are_written_as_by_printf(void **) {
    random_stream random = random_open(0, FOR_WEIGHTS, 0, 0);
    for (int i = 0; i < 20000; i++)
        assert_as_printf(ldexp(random_uniform(&random) - 0.5, i % 320 - 210));
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(edges_and_ties_are_written_as_by_printf),
        TEST(random_numbers_are_written_as_by_printf),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
