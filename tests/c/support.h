/* cmocka, and shorthand for the calls that must succeed. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "econtrol.h"
#include "pairs.h"
#include "sealing.h"
#include "vectors.h"

#include <cmocka.h>

extern ectl_error last_error;

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != ECTL_OK)                                                                     \
            fail_msg("%s", last_error.message);                                                    \
    } while (0)

#define assert_refused(call, status, words)                                                        \
    do {                                                                                           \
        last_error.message[0] = '\0';                                                              \
        assert_int_equal(call, status);                                                            \
        if (!strstr(last_error.message, words))                                                    \
            fail_msg("\"%s\" lacks \"%s\"", last_error.message, words);                            \
    } while (0)

typedef struct {
    uint8_t *data;
    size_t size;
} blob;

/* Blocks from here are exactly as large as asked, for the sanitizers, and last until teardown. */
void *scratch(size_t size);
int release_everything(void **state);
#define TEST(function) cmocka_unit_test_teardown(function, release_everything)

float *new_vector(size_t dim, pattern shape, uint64_t seed);
ectl_settings settings_for(const char *method, const char *compressor, uint64_t dim);
ectl_client *new_client(const ectl_settings *settings, uint32_t id);
ectl_server *new_server(const ectl_settings *settings, uint32_t clients);

blob encode_arrays(ectl_client *client, const ectl_input *arrays, size_t count);
blob encode(ectl_client *client, const float *gradient, size_t dim);
float *decode(blob message);
ectl_status try_aggregate(ectl_server *server, const blob *messages, size_t count, float *direction,
                          size_t dim);
blob client_state(const ectl_client *client);
blob server_state(const ectl_server *server);
blob copy_blob(blob original);
void assert_same_blob(blob a, blob b);

#endif
