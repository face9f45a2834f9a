/* A client's compressor on a GPU. Each kind leaves its payload in the ledger. */
#ifndef ECTL_CUDA_ENCODER_CUH
#define ECTL_CUDA_ENCODER_CUH

#include "cuda/shortlist.cuh"

struct tiling_plan;

/* A quantiser's working memory. */
struct tiling {
    ectl_quantiser quantiser;
    ectl_payload widest; /* spread out, in `slots` */
    uint8_t *slots;
    u64 *widths;
    double *tile_norms;
    tiling_plan *plan;
};

struct panel_room;

/* The working memory of lowrank, whose payloads all have one layout. */
struct factoring {
    resident sent;
    size_t count; /* of the panels */
    panel_room *rooms;
    size_t room_count;
};

constexpr int MOST_HELD = 13;

struct ectl_encoder {
    ectl_gpu *gpu;
    ectl_payload largest;
    unsigned round;
    ledger *book;
    uint8_t *room;    /* of the last payload */
    uint8_t *message; /* as it is put together */
    size_t message_bound;
    uint8_t *outbox; /* pinned, as is the next */
    ectl_arrival *arrival;
    bool is_dense_start;
    shortlist list;
    tiling tiles;
    factoring panels;

    struct {
        place where;
        void *block;
    } held[MOST_HELD];
    size_t held_count;
    bool is_short;

    /* Memory that lasts as long as the encoder. */
    template <class Item> void hold(Item **items, size_t count, place where = place::gpu) {
        *items = (Item *)allocate(gpu, where, count * sizeof(Item));
        held[held_count++] = {where, *items};
        is_short |= !*items;
    }
};

/* encoder.cu, with the operations of ectl_cuda_backend */
ectl_encoder *create_encoder(ectl_gpu *gpu, const ectl_spec *spec, uint64_t dim,
                             size_t message_bound);
void destroy_encoder(ectl_encoder *encoder);
ectl_status begin_round(ectl_encoder *encoder, const ectl_input *gradient, size_t array_count,
                        ectl_error *error);
void encode_part(ectl_encoder *encoder, const ectl_step *step, ectl_delivery delivery);
const ectl_arrival *finish_round(ectl_encoder *encoder, void *wished, const ectl_pending *sent);
void take_in_sent(ectl_encoder *encoder, const ectl_pending *sent, ectl_range range);

/* delivery.cu: adds the last payload to the message, and then sends that to pinned memory. */
void add_part(const ectl_encoder *encoder, gate unless_refused, ectl_delivery delivery);
void send_home(const ectl_encoder *encoder, gate unless_refused, uint8_t *target);

/* topk.cu. Where it takes a sample, it can screen the gradient meanwhile. */
void create_shortlist(ectl_encoder *encoder, const ectl_spec *spec);
void encode_topk(const ectl_encoder *encoder, const sweep &from, bool screens);

/* topk_blocks.cu */
void list_blocks(ectl_gpu *gpu, const sweep &from, const shortlist &list);

/* sparse.cu: makes the payload of the entries that pass the shortlist's cut. */
void pack_shortlist(const ectl_encoder *encoder, const sweep &from);

/* lowrank.cu. It gives `largest` its directory. */
void create_factoring(ectl_encoder *encoder, const ectl_spec *spec);
void encode_lowrank(const ectl_encoder *encoder, const sweep &from);

/* tiling.cu */
void create_tiling(ectl_encoder *encoder, const ectl_spec *spec);
void encode_tiles(const ectl_encoder *encoder, const sweep &from);

#endif
