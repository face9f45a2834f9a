/* Settings that an input's first bytes choose, and honest parties that have them. */
#ifndef FUZZ_SCENES_H
#define FUZZ_SCENES_H

#include "fuzzing.h"

constexpr int SCENE_CLIENTS = 3;
constexpr int MOST_ENTRIES = 600;

/* Any bytes make a scene. */
typedef struct {
    uint16_t pair; /* of a method and a compressor */
    uint8_t traits;
} __attribute__((packed)) scene;

ectl_settings settings_of(scene chosen);
scene take_scene(ectl_bytes *input);

/* Between them, these have every method, compressor and trait. */
void for_sample_scenes(void (*visit)(scene chosen));

ectl_client *open_client(scene chosen, uint32_t id);
ectl_server *open_server(scene chosen, const char *isa);

/* The client's next message, of a gradient that follows from its round. Empty if it overflows. */
ectl_bytes next_message(arena *memory, ectl_client *client, uint64_t dim);

/* Relays if the scene has a downlink, and else aggregates. Gives the bytes that come out. */
ectl_status serve_round(arena *memory, scene chosen, ectl_server *server,
                        const ectl_bytes *messages, size_t count, ectl_bytes *result);

ectl_bytes state_of_client(arena *memory, const ectl_client *client);
ectl_bytes state_of_server(arena *memory, const ectl_server *server);

bool same_bytes(ectl_bytes one, ectl_bytes other);
bool all_finite(const float *values, size_t count);

/* A copy to free, with a checksum that fits, so that the checks after it are reached. */
uint8_t *resealed(ectl_bytes bytes);

/* The same for a state that those of clients follow, each with a checksum of its own. */
uint8_t *resealed_states(ectl_bytes bytes);

#endif
