/* Rounds with no Python between them. The first arguments are those of ectl_client_encode(). */
#include "econtrol.h"

ectl_status encode_all(ectl_client *client, ectl_input *gradient, size_t array_count, void *message,
                       size_t capacity, size_t *size, ectl_error *error,
                       const void *const *addresses, size_t rounds);

ectl_status encode_all(ectl_client *client, ectl_input *gradient, size_t array_count, void *message,
                       size_t capacity, size_t *size, ectl_error *error,
                       const void *const *addresses, size_t rounds) {
    ectl_status status = ECTL_OK;
    for (size_t i = 0; i < rounds && status == ECTL_OK; i++) {
        gradient->data = addresses[i];
        status = ectl_client_encode(client, gradient, array_count, message, capacity, size, error);
    }
    return status;
}
