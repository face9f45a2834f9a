/* A SPEC. One that is accepted has a spelling that stands for itself, and compresses. */
#include "scenes.h"

static void compress_with(ectl_settings settings, const ectl_description *described) {
    ectl_description again;
    settings.compressor = described->compressor;
    REQUIRE(ectl_describe(&settings, &again, nullptr) == ECTL_OK);
    REQUIRE(strcmp(again.compressor, described->compressor) == 0);
    REQUIRE(again.message_bytes == described->message_bytes);

    arena memory = {};
    ectl_client *client;
    REQUIRE(ectl_client_create(&settings, 0, &client, nullptr) == ECTL_OK);
    const ectl_bytes message = next_message(&memory, client, settings.dim);
    REQUIRE(message.size <= described->message_bytes);
    REQUIRE(message.size == 0 ||
            ectl_message_decode(message.data, message.size, 0, settings.dim,
                                NEW(&memory, float, settings.dim), nullptr) == ECTL_OK);
    ectl_client_destroy(client);
    arena_release(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint64_t dims[] = {1, 40, MOST_ENTRIES, 9000};
    char *spec = strndup((const char *)data, size);
    REQUIRE(spec);
    ectl_settings settings = ectl_default_settings();
    settings.method = "compressed-sgd";
    settings.compressor = spec;
    settings.dim = dims[size % 4];
    ectl_description described;
    ectl_error error;
    if (ectl_describe(&settings, &described, &error) == ECTL_OK)
        compress_with(settings, &described);
    ectl_compressor_constants(spec, ECTL_MAX_DIM, &(ectl_constants){}, &error);
    free(spec);
    return 0;
}

void make_seeds() {
    for (size_t i = 0; ectl_compressor(i); i++)
        offer_seed(&(ectl_bytes){ectl_compressor(i)->example, strlen(ectl_compressor(i)->example)},
                   1);
}
