/* How the command deals rows to clients. */
#include "data/split.h"
#undef COUNT_OF
#include "support.h"

constexpr int ROWS = 20000;
constexpr int CLASSES = 4;
constexpr int MOST_CLIENTS = 8;

typedef struct {
    double of[MOST_CLIENTS][CLASSES]; /* the share of the class that the client got */
} shares;

static shares deal(const char *text, size_t clients, uint64_t seed) {
    arena memory = {};
    split_rule rule;
    assert_true(parse_split(text, &rule, &(failure){}));
    uint32_t *classes = NEW(&memory, uint32_t, ROWS);
    for (uint32_t row = 0; row < ROWS; row++)
        classes[row] = row * CLASSES / ROWS;
    const row_list *shards = split_rows(&memory, all_rows(&memory, ROWS),
                                        (row_groups){classes, CLASSES}, rule, clients, seed);
    shares dealt = {};
    uint8_t *times_dealt = NEW(&memory, uint8_t, ROWS);
    for (size_t client = 0; client < clients; client++) {
        assert_true(shards[client].count > 0);
        for (size_t i = 0; i < shards[client].count; i++) {
            times_dealt[shards[client].rows[i]]++;
            dealt.of[client][classes[shards[client].rows[i]]] += (double)CLASSES / ROWS;
        }
    }
    for (size_t row = 0; row < ROWS; row++)
        assert_int_equal(times_dealt[row], 1);
    arena_release(&memory);
    return dealt;
}

static void a_share_of_the_rows_goes_by_label(void **) {
    const char *const rules[] = {"iid", "label:0.5", "label:1"};
    for (size_t rule = 0; rule < COUNT_OF(rules); rule++) {
        for (size_t clients = 2; clients <= MOST_CLIENTS; clients *= 2) {
            shares dealt = deal(rules[rule], clients, 0);
            const double by_label = (double)rule / 2;
            const size_t period = smaller(clients, CLASSES);
            for (size_t i = 0; i < clients * CLASSES; i++) {
                bool own = i / CLASSES % period == i % CLASSES % period;
                double expected =
                    (1 - by_label + by_label * own * (double)period) / (double)clients;
                assert_true(fabs(dealt.of[i / CLASSES][i % CLASSES] - expected) < 0.025);
            }
        }
    }
}

static void dirichlet_shares_have_the_right_variance(void **) {
    const struct {
        const char *rule;
        double alpha;
    } cases[] = {{"dirichlet:0.001", 0.001}, {"dirichlet:0.1", 0.1}, {"dirichlet:5", 5}};
    const size_t seeds = 200;
    const double n = MOST_CLIENTS;
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        double variance = 0;
        for (uint64_t seed = 0; seed < seeds; seed++) {
            shares dealt = deal(cases[c].rule, MOST_CLIENTS, seed);
            for (size_t i = 0; i < (size_t)MOST_CLIENTS * CLASSES; i++)
                variance += pow(dealt.of[i / CLASSES][i % CLASSES] - 1 / n, 2);
        }
        variance /= (double)seeds * n * CLASSES;
        assert_true(fabs(variance / ((n - 1) / (n * n * (n * cases[c].alpha + 1))) - 1) < 0.07);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(a_share_of_the_rows_goes_by_label),
        TEST(dirichlet_shares_have_the_right_variance),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
