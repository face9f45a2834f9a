#include "heap.h"
#include "support.h"

static void a_client_needs_under_half_a_vector_beyond_its_state(void **) {
    const char *const specs[] = {"topk:10%", "topk:7%",   "topk:3%,values=sign",
                                 "topk:1%",  "topk:0.1%", "topk:10%,block=4096"};
    const size_t dims[] = {200000, 1000000, 11200000};
    for (size_t i = 0; i < COUNT_OF(specs) * COUNT_OF(dims); i++) {
        ectl_settings settings =
            settings_for("econtrol", specs[i % COUNT_OF(specs)], dims[i / COUNT_OF(specs)]);
        start_counting(0);
        new_client(&settings, 0);
        double vectors = (double)heap.bytes / (double)(settings.dim * sizeof(float));
        assert_true(vectors > 2 && vectors < 2.5);
    }
}

static void assert_rounds_allocate_nothing(const char *compressor) {
    const size_t dim = 1 << 20;
    ectl_settings settings = settings_for("econtrol", compressor, dim);
    ectl_client *client = new_client(&settings, 0);
    ectl_server *server = new_server(&settings, 1);
    float *values = new_vector(dim, BELL, 0);
    const size_t room = 2 * ectl_client_message_bound(client);
    blob message = {scratch(room), 0};
    start_counting(0);
    for (pattern shape = 0; shape < PATTERNS; shape++) {
        fill_vector(values, dim, shape, 1);
        assert_ok(ectl_client_encode(client, &(ectl_input){.data = values, .length = dim}, 1,
                                     message.data, room, &message.size, &last_error));
        assert_ok(try_aggregate(server, &message, 1, values, dim));
    }
    assert_int_equal(heap.calls, 0);
}

static void a_round_allocates_nothing(void **) {
    for (size_t i = 0; ectl_compressor(i); i++, release_everything(nullptr))
        assert_rounds_allocate_nothing(ectl_compressor(i)->example);
}

int main() {
    const struct CMUnitTest tests[] = {
        TEST(a_client_needs_under_half_a_vector_beyond_its_state),
        TEST(a_round_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
