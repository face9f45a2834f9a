/* Rounds with no Python between them. */
#include "econtrol.h"

ectl_client *new_client(const char *method, const char *compressor, uint64_t dim);
ectl_status encode_all(ectl_client *client, const void *const *gradients, size_t rounds,
                       uint64_t dim, void *message, size_t capacity);

/* On one thread. NULL if that fails. */
ectl_client *new_client(const char *method, const char *compressor, uint64_t dim) {
    ectl_settings settings = ectl_default_settings();
    settings.method = method;
    settings.compressor = compressor;
    settings.dim = dim;
    settings.threads = 1;
    ectl_client *client = nullptr;
    ectl_client_create(&settings, 0, &client, nullptr);
    return client;
}

ectl_status encode_all(ectl_client *client, const void *const *gradients, size_t rounds,
                       uint64_t dim, void *message, size_t capacity) {
    ectl_status status = ECTL_OK;
    for (size_t i = 0, size; i < rounds && status == ECTL_OK; i++)
        status = ectl_client_encode(client, &(ectl_input){.data = gradients[i], .length = dim}, 1,
                                    message, capacity, &size, nullptr);
    return status;
}
