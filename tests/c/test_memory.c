/* The linker sends the library's calls of calloc here. */
#include "support.h"

static struct {
    size_t calls;
    size_t bytes;
    size_t failing_call; /* counted from 1 */
} heap;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);

void *__wrap_calloc(size_t count, size_t size) {
    heap.bytes += count * size;
    return ++heap.calls == heap.failing_call ? NULL : __real_calloc(count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void start_counting(size_t failing_call) {
    heap.calls = heap.bytes = 0;
    heap.failing_call = failing_call;
}

static void a_client_needs_under_half_a_vector_beyond_its_state(void **state) {
    (void)state;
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

static void a_round_allocates_nothing(void **state) {
    (void)state;
    for (size_t i = 0; ectl_compressor(i); i++, release_everything(NULL))
        assert_rounds_allocate_nothing(ectl_compressor(i)->example);
}

/* The leak sanitizer checks the other half. */
static void each_allocation_may_fail(void **state) {
    (void)state;
    ectl_settings settings = settings_for("econtrol", "topk:1%", 1 << 20);
    settings.rollback = settings.keep_client_estimators = true;
    settings.threads = 2;
    ectl_client *client = NULL;
    ectl_server *server = NULL;
    for (size_t call = 1; !client; call++) {
        start_counting(call);
        ectl_status status = ectl_client_create(&settings, 0, &client, &last_error);
        assert_int_equal(status, heap.calls < call ? ECTL_OK : ECTL_NO_MEMORY);
    }
    for (size_t call = 1; !server; call++) {
        start_counting(call);
        ectl_status status = ectl_server_create(&settings, 2, &server, &last_error);
        assert_int_equal(status, heap.calls < call ? ECTL_OK : ECTL_NO_MEMORY);
    }
    start_counting(0);
    for (uint64_t round = 0; round < 2; round++)
        encode(client, new_vector(settings.dim, BELL, round), settings.dim);
    for (size_t i = 0; ectl_compressor(i); i++) {
        blob before = client_state(client);
        for (size_t call = 1;; call++) {
            start_counting(call);
            if (ectl_client_retune(client, i ? ectl_compressor(i)->example : "topk:9,block=9000", 1,
                                   1, &last_error) == ECTL_OK)
                break;
            start_counting(0);
            assert_same_blob(client_state(client), before);
        }
        start_counting(0);
        release_everything(NULL);
    }
    start_counting(0);
    ectl_client_destroy(client);
    ectl_server_destroy(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_client_needs_under_half_a_vector_beyond_its_state),
        TEST(a_round_allocates_nothing),
        TEST(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
