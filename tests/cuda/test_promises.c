/* What a step may ask of CUDA, what it must survive, and what is refused. The linker sends three of
 * CUDA's calls here. */
#include "checks.h"
#include "cuda/sampling.h"

constexpr int DIM = 9001;
constexpr int CLIENTS = 3;
constexpr int ROOM = 5 * DIM;

static struct {
    size_t waits;
    size_t allocations;
    size_t failing; /* allocation, counted from 1 */
} calls;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
cudaError_t __real_cudaStreamSynchronize(cudaStream_t stream);
cudaError_t __real_cudaMalloc(void **block, size_t size);
cudaError_t __real_cudaMallocHost(void **block, size_t size);

cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t stream) {
    calls.waits++;
    return __real_cudaStreamSynchronize(stream);
}

cudaError_t __wrap_cudaMalloc(void **block, size_t size) {
    return ++calls.allocations == calls.failing ? cudaErrorMemoryAllocation
                                                : __real_cudaMalloc(block, size);
}

cudaError_t __wrap_cudaMallocHost(void **block, size_t size) {
    return ++calls.allocations == calls.failing ? cudaErrorMemoryAllocation
                                                : __real_cudaMallocHost(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static float values[DIM];
static float *array;
static char messages[CLIENTS][ROOM];
static ectl_client *clients[CLIENTS];
static ectl_server *server;

static ectl_settings on_the_gpu(const char *method, const char *compressor) {
    ectl_settings settings = ectl_default_settings();
    settings.method = method;
    settings.compressor = compressor;
    settings.dim = DIM;
    settings.device = "cuda:0";
    snprintf(context, sizeof context, "%s, %s", method, compressor);
    return settings;
}

static void create_all(ectl_settings settings) {
    CHECK(ectl_server_create(&settings, CLIENTS, &server, &last_error) == ECTL_OK);
    for (uint32_t i = 0; i < CLIENTS; i++)
        CHECK(ectl_client_create(&settings, i, &clients[i], &last_error) == ECTL_OK);
}

static void destroy_all() {
    ectl_server_destroy(server);
    for (size_t i = 0; i < CLIENTS; i++)
        ectl_client_destroy(clients[i]);
}

static ectl_status encode(size_t i, const void *data, ectl_bytes *message) {
    message->data = messages[i];
    return ectl_client_encode(clients[i], &(ectl_input){.data = data, .length = DIM}, 1,
                              messages[i], ROOM, &message->size, &last_error);
}

static ectl_status aggregate(const ectl_bytes *sent, size_t count, void *data) {
    return ectl_server_aggregate(server, sent, count, &(ectl_output){.data = data, .length = DIM},
                                 1, &last_error);
}

static void check_step_was_frugal() {
    CHECK(calls.waits <= 1 && calls.allocations == 0);
    calls.waits = 0;
}

static void a_step_allocates_nothing_and_waits_at_most_once(const char *method,
                                                            const char *compressor) {
    create_all(on_the_gpu(method, compressor));
    for (pattern shape = 0; shape < PATTERNS; shape++) {
        fill_vector(values, DIM, shape, 1);
        transfer(array, values, sizeof values, nullptr);
        calls.waits = calls.allocations = 0;
        ectl_bytes sent[CLIENTS];
        for (size_t i = 0; i < CLIENTS; i++) {
            CHECK(encode(i, array, &sent[i]) == ECTL_OK);
            check_step_was_frugal();
        }
        CHECK(aggregate(sent, CLIENTS, array) == ECTL_OK);
        check_step_was_frugal();
    }
    destroy_all();
}

static void each_allocation_may_fail(const char *compressor) {
    const ectl_settings settings = on_the_gpu("econtrol", compressor);
    ectl_status status = ECTL_NO_MEMORY;
    for (calls.failing = 1; status != ECTL_OK; calls.failing++) {
        calls.allocations = 0;
        server = nullptr;
        status = ectl_client_create(&settings, 0, &clients[0], &last_error);
        status = status ? status : ectl_server_create(&settings, 1, &server, &last_error);
        CHECK(status == (calls.allocations < calls.failing ? ECTL_OK : ECTL_NO_MEMORY));
        ectl_client_destroy(clients[0]);
        ectl_server_destroy(server);
    }
    calls.failing = 0;
}

/* Only the sampled entries are large, so the floor lets far fewer than K through. */
static void a_misleading_sample_changes_nothing() {
    ectl_settings settings = on_the_gpu("ec", "topk:20%");
    create_all(settings);
    settings.device = nullptr;
    ectl_client_destroy(clients[1]);
    CHECK(ectl_client_create(&settings, 0, &clients[1], &last_error) == ECTL_OK);
    fill_vector(values, DIM, BELL, 1);
    for (size_t i = 0; i < SMALLEST_SAMPLE; i++)
        values[sampled_index(DIM, SMALLEST_SAMPLE, i, 1)] *= 100;
    transfer(array, values, sizeof values, nullptr);
    ectl_bytes sent[2];
    CHECK(encode(0, array, &sent[0]) == ECTL_OK && encode(1, values, &sent[1]) == ECTL_OK);
    CHECK_SAME(sent[0].data, sent[1].data, sent[1].size);
    destroy_all();
}

static void arrays_elsewhere_are_refused() {
    create_all(on_the_gpu("ec", "topk:1%"));
    ectl_bytes sent;
    CHECK_REFUSED(encode(0, values, &sent), ECTL_BAD_ARGUMENT, "must be on cuda:0");
    CHECK_REFUSED(encode(0, (char *)array + 2, &sent), ECTL_BAD_ARGUMENT, "aligned");
    CHECK(encode(0, array, &sent) == ECTL_OK);
    CHECK_REFUSED(aggregate(&sent, 1, values), ECTL_BAD_ARGUMENT, "must be on cuda:0");
    CHECK(aggregate(&sent, 1, array) == ECTL_OK);
    destroy_all();
}

static void what_a_gpu_lacks_is_refused() {
    ectl_settings settings = on_the_gpu("ec", "randk:1%");
    CHECK_REFUSED(ectl_client_create(&settings, 0, clients, &last_error), ECTL_BAD_ARGUMENT,
                  "randk does not run on a GPU");
    settings.compressor = "topk:1%";
    settings.device = "cuda:999";
    CHECK_REFUSED(ectl_client_create(&settings, 0, clients, &last_error), ECTL_DEVICE_FAILED,
                  "cuda:999");
    settings.device = "cuda:0";
    create_all(settings);
    CHECK_REFUSED(ectl_client_retune(clients[0], "adaptive", 1, 0, &last_error), ECTL_BAD_ARGUMENT,
                  "does not run on a GPU");

    settings.device = nullptr;
    ectl_client_destroy(clients[0]);
    ectl_bytes sent;
    CHECK(ectl_client_create(&settings, 0, clients, &last_error) == ECTL_OK);
    CHECK(ectl_client_retune(clients[0], "randk:1%", 1, 0, &last_error) == ECTL_OK);
    CHECK(encode(0, values, &sent) == ECTL_OK);
    CHECK_REFUSED(aggregate(&sent, 1, array), ECTL_FOREIGN, "randk");
    destroy_all();
}

/* The client that has confirmed its round does not screen the next. */
static void a_value_past_the_limit_stops_a_client_with_state() {
    ectl_settings settings = on_the_gpu("diana", "round-unbiased:200");
    settings.start = ECTL_START_AT_GRADIENT;
    settings.beta = 0;
    settings.rollback = true;
    create_all(settings);
    for (size_t i = 0; i < DIM; i++)
        values[i] = 1;
    transfer(array, values, sizeof values, nullptr);
    for (size_t i = 0; i < 2; i++) {
        ectl_bytes sent;
        ectl_message_info info;
        CHECK(encode(i, array, &sent) == ECTL_OK);
        CHECK(ectl_client_rescale(clients[i], 1, 1e36, &last_error) == ECTL_OK);
        CHECK(ectl_client_encode(clients[i], &(ectl_input){.length = DIM, .frozen = true}, 1,
                                 messages[i], ROOM, &sent.size, &last_error) == ECTL_OK);
        if (i == 0)
            ectl_client_confirm(clients[i]);
        CHECK(encode(i, array, &sent) == ECTL_OK);
        CHECK(ectl_message_inspect(sent.data, sent.size, &info, nullptr) == ECTL_OK &&
              !info.entries);
        CHECK_REFUSED(encode(i, array, &sent), ECTL_OVERFLOW, "diverged");
    }
    destroy_all();
}

int main() {
    array = on_gpu(sizeof values);
    const char *const compressors[] = {"topk:1%", "topk:5%,values=q2,block=500", "dither-natural:7",
                                       "none", "lowrank:3%"};
    for (size_t i = 0; i < COUNT_OF(compressors); i++) {
        a_step_allocates_nothing_and_waits_at_most_once("econtrol", compressors[i]);
        each_allocation_may_fail(compressors[i]);
    }
    a_step_allocates_nothing_and_waits_at_most_once("neolithic", "topk:1%");
    a_misleading_sample_changes_nothing();
    a_value_past_the_limit_stops_a_client_with_state();
    arrays_elsewhere_are_refused();
    what_a_gpu_lacks_is_refused();
    return 0;
}
