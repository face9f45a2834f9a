/*
 * libecontrol: gradient compression with error control.
 *
 * Each round, every client turns its gradient g into a message m, and the server turns the
 * messages into a direction for the optimizer:
 *
 *     client:  u = g - h     m = C(eta e + u)     e += u - m     h += beta m
 *     server:  direction = weighted mean of (h + m)
 *
 * These hold for every function:
 *  - A call that fails leaves its handle as it was, and describes the cause in `error`, which may
 *    be NULL.
 *  - The same input gives the same bytes on every instruction set, on a GPU, and with any number of
 *    threads. Messages and saved states are always in host memory.
 *  - The caller owns all buffers. Only the create, retune and import functions allocate, and a
 *    hub for a new node; docs/gpu.md has the exceptions on a GPU.
 *  - A call takes up to 512 kB of stack.
 *  - A handle serves one call at a time. Different handles are independent.
 */
#ifndef ECONTROL_H
#define ECONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define ECTL_VERSION "0.1.0"

/* ---- Errors and limits ---------------------------------------------------------------------- */

typedef enum {
    ECTL_OK = 0,
    ECTL_BAD_ARGUMENT,
    ECTL_NO_MEMORY,
    ECTL_BUFFER_TOO_SMALL,
    ECTL_NOT_FINITE,    /* the gradient holds NaN or infinity */
    ECTL_OVERFLOW,      /* a finite value is too large to carry on with in fp32 */
    ECTL_MALFORMED,     /* a message or saved state is cut short or damaged */
    ECTL_FOREIGN,       /* it is sound, but made for other settings or by a later version */
    ECTL_OUT_OF_ORDER,  /* a message is repeated, or one before it is missing */
    ECTL_DEVICE_FAILED, /* CUDA reported an error; the handle can only be destroyed */
} ectl_status;

typedef struct {
    char message[320];
} ectl_error;

#define ECTL_MAX_DIM (UINT64_C(1) << 40)
#define ECTL_MAX_GPU_DIM (UINT64_C(1) << 32)
#define ECTL_MAX_KEPT (UINT64_C(1) << 30) /* entries in one sparse message */
#define ECTL_MAX_CLIENTS (UINT32_C(1) << 24)
#define ECTL_MAX_SLICES 1024
#define ECTL_MAX_THREADS 64
#define ECTL_MAX_REPEATS 255
#define ECTL_SPEC_SIZE 128
#define ECTL_MAX_GRADIENT 0x1p112F /* about 5e33; every magnitude must lie below it */

/* ---- Settings ------------------------------------------------------------------------------- */

/* One array of the model. A scalar has no axes. */
typedef struct {
    const char *name;
    const uint64_t *shape;
    size_t axes;
} ectl_array;

/* For eta and beta: the value that the method prescribes for the compressor. */
#define ECTL_DEFAULT (-1.0)

/* Starting h at the first gradient takes one dense message. The default is the method's own. */
typedef enum { ECTL_START_DEFAULT, ECTL_START_AT_ZERO, ECTL_START_AT_GRADIENT } ectl_start;

/* Start from ectl_default_settings(). Nothing that a field points to is needed after the call. */
typedef struct {
    /* Clients and server must agree on these. */
    const char *method;       /* NULL or "auto": the recommended one */
    const char *compressor;   /* a SPEC such as "topk:1%,values=q8"; NULL or "auto": the same */
    uint64_t dim;             /* entries in all; may stay 0 when `arrays` is given */
    const ectl_array *arrays; /* the names and shapes in the vector, which `auto` makes use of */
    size_t array_count;
    double beta;            /* 0..1; they need agree only on whether it is 0 */
    uint32_t resync_period; /* rounds in which a client sends all of h once; 0: automatic */
    ectl_start start;
    uint64_t warmup;      /* ec-approximate: its first rounds, which are EF21's; 0: 100 */
    uint32_t repeats;     /* neolithic: compressions in a message; 0: automatic */
    uint32_t slices;      /* with 2 or more, calls take whole vectors and touch only one slice: */
    uint32_t slice;       /* this one, from 0 */
    const char *downlink; /* the SPEC with which ectl_server_relay() compresses, or NULL */
    bool sampled;         /* auto: only some of the clients take part in a round */
    bool generous;        /* auto: a small model may take a twentieth of its bytes, for quality */

    /* These are local. */
    double eta;         /* 0..1; docs/methods.md says what it is to each method */
    uint64_t seed;      /* of a random compressor; clients may share it */
    unsigned threads;   /* the most to use; 0: the CPUs at hand, up to 8. Small vectors use one. */
    const char *isa;    /* a name from ectl_isa(); NULL: the fastest */
    const char *device; /* NULL or "cpu"; or "cuda:0", which then holds the state and all arrays */
    bool rollback; /* client: allow ectl_client_rollback(), for a second copy of e or the means */
    bool keep_client_estimators; /* server: keep each client's h, for one vector per client */
    bool receiver;               /* server: its one client is the relay with these settings */
    bool error_outside; /* ec: the caller keeps e, encodes e + g, and subtracts the message */
    bool no_overshoot;  /* client: the description's `scale` is at most 1 */
} ectl_settings;

ectl_settings ectl_default_settings(void);

/* Whether a name leaves the choice to the library: NULL or "auto". */
bool ectl_is_auto(const char *name);

/* What the settings come to once the defaults are filled in. */
typedef struct {
    char method[32];
    char compressor[ECTL_SPEC_SIZE];
    uint64_t dim;         /* of the whole; the rest is of the slice, if there are several */
    double density;       /* the largest share of the entries that a part of a message carries */
    size_t message_bytes; /* the most, apart from a dense start and the slice of h */
    double scale;         /* the method takes the compressor times this; docs/methods.md says why */
    double delta;         /* as in ectl_constants */
    double eta;
    double beta;
    bool tunes_eta; /* whether the method leaves it to choose; otherwise it defines the method */
    bool tunes_beta;
    uint32_t resync_period; /* 0 when there is no h */
    bool starts_at_gradient;
    uint64_t warmup;
    uint32_t parts; /* compressed vectors in a message */
    uint32_t running_means;
    bool keeps_error;
    bool keeps_estimator;
    bool factors_matrices; /* the compressor does, so it needs the arrays' shapes */

    /* What the method asks of the training loop. */
    bool repeats; /* a gradient is the mean of `parts` batches, and the downlink repeats too */
    bool gossips; /* there is no server: clients encode their parameters for their neighbours */
    bool starts_at_optimum; /* the first gradient is to be taken there */

    const char *isa;
} ectl_description;

ectl_status ectl_describe(const ectl_settings *settings, ectl_description *description,
                          ectl_error *error);

/* The catalogue. Each function returns NULL past the last item. */
typedef struct {
    const char *name;
    const char *example;
    const char *summary;
} ectl_item;

const ectl_item *ectl_method(size_t index);
const ectl_item *ectl_compressor(size_t index);
const ectl_item *ectl_estimator_item(size_t index); /* in the order of ectl_estimator_kind */
const char *ectl_isa(size_t index);                 /* those that this CPU runs, fastest first */

/* ---- Vectors -------------------------------------------------------------------------------- */

/*
 * A vector is a list of contiguous arrays, taken end to end. If the settings name arrays, the list
 * must match them, unless it is a single array or is cut up to freeze parts. Otherwise any list of
 * `dim` entries in all will do.
 */
typedef enum { ECTL_FP32, ECTL_BF16, ECTL_FP16 } ectl_dtype;

typedef struct {
    const void *data;
    uint64_t length;
    ectl_dtype dtype;
    bool frozen; /* sits this round out: `data` is not read, nothing is sent, e and h stand still */
} ectl_input;

typedef struct {
    void *data;
    uint64_t length;
    ectl_dtype dtype;
} ectl_output;

/* ---- Client --------------------------------------------------------------------------------- */

typedef struct ectl_client ectl_client;

/* `id` counts from 0 and is the client's place in the server's weights. */
ectl_status ectl_client_create(const ectl_settings *settings, uint32_t id, ectl_client **client,
                               ectl_error *error);
void ectl_client_destroy(ectl_client *client);

/*
 * On a GPU, later calls work on this cudaStream_t, after what is queued on the one before. It must
 * last until it is replaced. The first is the default stream.
 */
void ectl_client_use_stream(ectl_client *client, void *stream);

/* Room for the next message. A method whose h starts at the gradient sends the first one dense. */
size_t ectl_client_message_bound(const ectl_client *client);

/*
 * One round. After a failure the contents of `message` mean nothing. Once e, h or a message has
 * come near overflow, later rounds fail until the last is rolled back or the state is rescaled.
 */
ectl_status ectl_client_encode(ectl_client *client, const ectl_input *gradient, size_t array_count,
                               void *message, size_t capacity, size_t *size, ectl_error *error);

/*
 * With the `rollback` setting, the last round stays open until the client next changes. Rolling
 * back calls it off, exactly, when its message will not reach the server. Confirming closes it
 * early, which saves the next round one read of the gradient.
 */
void ectl_client_confirm(ectl_client *client);
ectl_status ectl_client_rollback(ectl_client *client, ectl_error *error);

/*
 * Changes the compressor (NULL keeps it), eta and beta from the next round on. The server need not
 * be told. A client that was created without e or h cannot gain one.
 */
ectl_status ectl_client_retune(ectl_client *client, const char *compressor, double eta, double beta,
                               ectl_error *error);

/*
 * Multiplies e, and h with any running means. Give every client and the server the same factor for
 * h in the same round.
 */
ectl_status ectl_client_rescale(ectl_client *client, double error_factor, double estimator_factor,
                                ectl_error *error);

/* Messages sent so far. */
uint64_t ectl_client_round(const ectl_client *client);

/*
 * Copies out e and h, `dim` floats each, to the host or the client's GPU. Either may be NULL; one
 * that is not kept reads as 0. Entries of other slices are left alone.
 */
ectl_status ectl_client_read(const ectl_client *client, float *e, float *h, ectl_error *error);

/* Import takes the state, seed included, of a client with the same settings and id. */
size_t ectl_client_state_size(const ectl_client *client);
ectl_status ectl_client_export(const ectl_client *client, void *state, size_t capacity,
                               ectl_error *error);
ectl_status ectl_client_import(ectl_client *client, const void *state, size_t size,
                               ectl_error *error);

/* ---- Server --------------------------------------------------------------------------------- */

typedef struct ectl_server ectl_server;

typedef struct {
    const void *data;
    size_t size;
} ectl_bytes;

ectl_status ectl_server_create(const ectl_settings *settings, uint32_t clients,
                               ectl_server **server, ectl_error *error);
void ectl_server_destroy(ectl_server *server);

/* As for a client. On a GPU, the arrays are written when the stream gets there. */
void ectl_server_use_stream(ectl_server *server, void *stream);

/*
 * One round: the next message of each of one or more clients, in any order. If the method keeps h,
 * an absent client counts with its h; if not, the mean is over the clients present. One bad
 * message fails the whole call, and `direction` is not written. In fp16, an entry past 65504
 * becomes infinity. Where clients froze an array, the direction still holds their h: skip it.
 */
ectl_status ectl_server_aggregate(ectl_server *server, const ectl_bytes *messages,
                                  size_t message_count, const ectl_output *direction,
                                  size_t array_count, ectl_error *error);

/* The same, but it adds `factor` times the direction to the arrays: with -step, a step of SGD. */
ectl_status ectl_server_apply(ectl_server *server, const ectl_bytes *messages, size_t message_count,
                              double factor, const ectl_output *arrays, size_t array_count,
                              ectl_error *error);

/*
 * The same, but the direction goes through error feedback with the `downlink` compressor, and comes
 * out as a message for a `receiver`. If that stage overflows, the round has been counted.
 * If the clients froze arrays, give a list like theirs as `marks`, so that those sit this stage out
 * too; its data is not read. Otherwise it may be NULL.
 */
size_t ectl_server_relay_bound(const ectl_server *server);
ectl_status ectl_server_relay(ectl_server *server, const ectl_bytes *messages, size_t message_count,
                              const ectl_input *marks, size_t array_count, void *message,
                              size_t capacity, size_t *size, ectl_error *error);

/* ectl_message_add() for arrays on the server's device. It is no round, and changes no state. */
ectl_status ectl_server_add_message(ectl_server *server, const void *message, size_t size,
                                    double factor, const ectl_output *arrays, size_t array_count,
                                    ectl_error *error);

/*
 * One weight per client, 0 or more; only their ratios count, and they start equal. Once a method
 * that keeps h has had a message, this call and the next need `keep_client_estimators`.
 */
ectl_status ectl_server_set_weights(ectl_server *server, const double *weights, ectl_error *error);

/* Forgets a client, so that a new one can take its id. To do without it, give it the weight 0. */
ectl_status ectl_server_reset_client(ectl_server *server, uint32_t id, ectl_error *error);

/* Multiplies the downlink's e, if there is one, and h. */
ectl_status ectl_server_rescale(ectl_server *server, double error_factor, double estimator_factor,
                                ectl_error *error);

/* Copies out the weighted mean of the clients' h: `dim` floats. */
ectl_status ectl_server_read(const ectl_server *server, float *h, ectl_error *error);

size_t ectl_server_state_size(const ectl_server *server);
ectl_status ectl_server_export(const ectl_server *server, void *state, size_t capacity,
                               ectl_error *error);
ectl_status ectl_server_import(ectl_server *server, const void *state, size_t size,
                               ectl_error *error);

/* ---- Many ranks ----------------------------------------------------------------------------- */

/*
 * Without a downlink, every rank gets every message and runs the server. With one, each slice has
 * its own clients, relay and receiver, and a rank's traffic need not grow with the ranks.
 */
typedef struct {
    char downlink[ECTL_SPEC_SIZE]; /* for the settings; empty if there is none */
    uint32_t slices;
    bool sharded; /* only a slice's owner relays it. This alone depends on the ranks, and it changes
                     no result. */
} ectl_exchange;

#define ECTL_FEW_CLIENTS 16 /* up to here, a downlink saves too little for what it may cost */

/*
 * Here `downlink` may also be "auto", which compresses it if there are many clients. NULL is that
 * with the method `auto`, and "none" with a named one. `slices` may be 0.
 */
ectl_status ectl_plan_exchange(const ectl_settings *settings, uint32_t clients, uint32_t ranks,
                               ectl_exchange *exchange, ectl_error *error);

/* The rank that has a client or a slice, of `count`. Each rank's follow one another. */
uint32_t ectl_owner(uint32_t item, uint32_t count, uint32_t ranks);

/* The first item of a rank, whose last comes before the next rank's first. */
uint64_t ectl_first_owned(uint32_t rank, uint64_t count, uint32_t ranks);

/* ---- Federation: docs/federation.md has the protocol ---------------------------------------- */

/*
 * A hub has the model, and nodes train it. Both ways are compressed, and the two sides stay in step
 * though orders and replies are lost, late or repeated, and nodes restart with nothing.
 *
 *     hub:   publish the model, and write an order for each node that is to work
 *     node:  follow the order, train from the node's model, and reply with the update
 *     hub:   receive each reply, and do what you like with its update
 *
 * Models and updates are `dim` floats on the host, below ECTL_MAX_FEDERATED in magnitude. In the
 * settings, `compressor` is for updates and `downlink` for the model; NULL there is the compressor
 * if one is named.
 */
typedef struct ectl_hub ectl_hub;
typedef struct ectl_node ectl_node;

#define ECTL_MAX_FEDERATED 0x1p60F /* about 1e18, whose square a server's Adam can still hold */
#define ECTL_RECEIPT_SIZE 35

/* What the settings come to. The method `auto` is `ec` with as many messages in a letter as keep
 * the training stable. */
typedef struct {
    char method[32];
    char compressor[ECTL_SPEC_SIZE];
    char downlink[ECTL_SPEC_SIZE];
} ectl_federation;

ectl_status ectl_plan_federation(const ectl_settings *settings, ectl_federation *federation,
                                 ectl_error *error);

/* `session` tells this hub from all that its nodes have known: draw it at random. */
ectl_status ectl_hub_create(const ectl_settings *settings, uint64_t session, ectl_hub **hub,
                            ectl_error *error);
void ectl_hub_destroy(ectl_hub *hub);

/* Moves the nodes' model towards this one, by compressed messages. The first is taken exactly. */
ectl_status ectl_hub_publish(ectl_hub *hub, const float *model, ectl_error *error);

/*
 * An order holds the messages that the node has missed, or the `whole` model if that is shorter.
 * It closes the node's earlier orders. Number the nodes from 0; the hub allocates for a new one.
 */
size_t ectl_hub_order_size(const ectl_hub *hub, uint32_t node);
ectl_status ectl_hub_order(ectl_hub *hub, uint32_t node, void *order, size_t capacity, bool *whole,
                           ectl_error *error);

/*
 * Takes one reply to the node's open order. With `update` it must bring one, and with NULL it must
 * not. If the node has `declined`, nothing is written: order again, and it gets the whole model.
 * After a failure the contents of `update` mean nothing.
 */
ectl_status ectl_hub_receive(ectl_hub *hub, uint32_t node, const void *reply, size_t size,
                             float *update, bool *declined, ectl_error *error);

/* Frees what is kept for a node. It may come back, and then starts anew. */
void ectl_hub_forget(ectl_hub *hub, uint32_t node);

/* Copies out the nodes' model, and the hub's copy of one node's h. Either may be NULL. */
ectl_status ectl_hub_read(ectl_hub *hub, uint32_t node, float *model, float *h, ectl_error *error);

ectl_status ectl_node_create(const ectl_settings *settings, ectl_node **node, ectl_error *error);
void ectl_node_destroy(ectl_node *node);

/*
 * Brings the model up to date, and keeps the last update or calls it off, as the order says.
 * ECTL_OUT_OF_ORDER means that the order is stale, or builds on a model that the node lacks.
 */
ectl_status ectl_node_follow(ectl_node *node, const void *order, size_t size, ectl_error *error);

/* The reply to an order that cannot be followed, of ECTL_RECEIPT_SIZE bytes. It needs no node. */
ectl_status ectl_decline_order(const void *order, size_t size, void *reply, ectl_error *error);

/* Replies to the order last followed: once with an update, or with NULL for a mere receipt. */
size_t ectl_node_reply_bound(const ectl_node *node);
ectl_status ectl_node_reply(ectl_node *node, const float *update, void *reply, size_t capacity,
                            size_t *size, ectl_error *error);

/* Copies out the model, and h with the last update counted. Either may be NULL. */
ectl_status ectl_node_read(ectl_node *node, float *model, float *h, ectl_error *error);

size_t ectl_node_state_size(const ectl_node *node);
ectl_status ectl_node_export(const ectl_node *node, void *state, size_t capacity,
                             ectl_error *error);
ectl_status ectl_node_import(ectl_node *node, const void *state, size_t size, ectl_error *error);

/* ---- Messages on their own ------------------------------------------------------------------ */

typedef struct {
    uint32_t client;
    uint64_t round; /* how many messages this client sent before */
    uint32_t settings_hash;
    uint64_t dim;
    uint64_t entries; /* that the message carries */
    double beta;
    size_t size; /* of the whole message, of which: */
    size_t index_bytes;
    size_t value_bytes;
    size_t resync_bytes;
} ectl_message_info;

/* Finds the parts without checking them. `size` may be more than the message's, as if padded. */
ectl_status ectl_message_inspect(const void *message, size_t size, ectl_message_info *info,
                                 ectl_error *error);

/* Checks the message, and writes entries `begin` to `end - 1` of m to `values`. */
ectl_status ectl_message_decode(const void *message, size_t size, uint64_t begin, uint64_t end,
                                float *values, ectl_error *error);

/* Checks the message, and adds `factor` times m to the arrays. */
ectl_status ectl_message_add(const void *message, size_t size, double factor,
                             const ectl_output *arrays, size_t array_count, ectl_error *error);

/* ---- Theory: docs/theory.md has the definitions --------------------------------------------- */

/*
 * Biased ABC, for an estimator g of the gradient v:
 *
 *     <v, E g> >= b |v|^2 - c        E |g|^2 <= 2 A (f - f*) + B |v|^2 + C
 */
typedef struct {
    double A, B, C, b, c;
} ectl_abc;

#define ECTL_ASSUMPTION(number) (1U << (number))

/* Worst cases over all vectors. A number that does not apply is NaN. */
typedef struct {
    char name[ECTL_SPEC_SIZE];
    ectl_abc abc;
    bool random;
    bool unbiased;
    double omega;          /* if unbiased: E |g - v|^2 <= omega |v|^2 */
    double relative_error; /* E |g - v|^2 <= relative_error |v|^2 + absolute_error */
    double absolute_error;
    double scale; /* E |scale g - v|^2 <= (1 - delta) |v|^2; delta is 0 if no scale does that */
    double delta;
    double bits_per_entry; /* the most, without a message's 48 bytes */
    unsigned assumptions;  /* ECTL_ASSUMPTION(n) for each of A1 to A9 that holds */

    /* What the poster prints, where our copy shows it. */
    unsigned definition; /* 0 for `none` */
    ectl_abc poster;
    const char *poster_assumptions; /* y, n or ? for each; NULL for `none` */
} ectl_constants;

ectl_status ectl_compressor_constants(const char *compressor, uint64_t dim,
                                      ectl_constants *constants, ectl_error *error);

/* A1 to A8 by number, or NULL. The example names the parameters; the summary is the condition. */
const ectl_item *ectl_assumption(unsigned number);

/* The constants that an assumption implies. Its parameters come in the order of its example. */
ectl_status ectl_assumption_abc(unsigned number, const double *parameters, size_t count,
                                ectl_abc *abc, ectl_error *error);

/* f is a weighted mean of the clients' f_i, and "mean" below is that mean. */
typedef struct {
    uint64_t dim;
    double clients; /* 1 over the largest weight */
    double L;       /* smoothness of f */
    double L_rms;   /* of the f_i: the root of the mean of the squares, and the largest */
    double L_max;
    bool convex;                  /* every f_i is */
    double mu;                    /* strong convexity of f, or 0 */
    double mu_pl;                 /* |grad f|^2 >= 2 mu_pl (f - f*), or 0 */
    double start_gap;             /* f(x0) - f* */
    double start_distance;        /* |x0 - x*|^2 */
    double noise;                 /* sigma^2: the variance of a client's gradient */
    double optimum_dissimilarity; /* zeta^2: the mean of |grad f_i(x*)|^2 */
    double dissimilarity;         /* D: a bound on the mean of |grad f_i - grad f|^2 */
    double optimum_gap;           /* Delta*: f* less the mean of each f_i's own minimum */
} ectl_problem;

typedef enum { ECTL_SAMPLING, ECTL_ROUND_DISTRIBUTED, ECTL_SMOOTHING } ectl_estimator_kind;

/* The three that are no compressors. */
typedef struct {
    ectl_estimator_kind kind;
    const double *probabilities; /* of the first two; term i has number i mod the count */
    size_t probability_count;
    uint64_t terms; /* the f_i, whose weights are equal in sampling */
    double base;    /* of rounding */
    double tau;     /* of smoothing */
} ectl_estimator;

/* Reads `dim`, `L`, `L_max`, `dissimilarity` and `optimum_gap`, with the terms as the f_i. */
ectl_status ectl_estimator_constants(const ectl_estimator *estimator, const ectl_problem *problem,
                                     ectl_constants *constants, ectl_error *error);

typedef enum { ECTL_NONCONVEX, ECTL_CONVEX, ECTL_PL, ECTL_STRONGLY_CONVEX } ectl_regime;

/* Give the rounds or the error, and leave the other 0. A step of 0 is the theorem's best. */
typedef struct {
    ectl_regime regime;
    double rounds;
    double error;
    double step;
} ectl_goal;

typedef enum {
    ECTL_LAST_ITERATE,
    ECTL_BEST_ITERATE,     /* the round in which the expected error is least */
    ECTL_RANDOM_ITERATE,   /* any round, each as likely */
    ECTL_MEAN_ITERATE,     /* or the mean of all rounds */
    ECTL_WEIGHTED_ITERATE, /* the mean with weights (1 - step mu / 2)^-t */
} ectl_iterate;

/* Proved, if the problem's constants are true. With `order_only`, all but `order` are NaN. */
typedef struct {
    const char *theorem;
    const char *measure; /* of the error: "f - f*", "|grad f|^2" or "|x - x*|^2" */
    ectl_iterate iterate;
    double eta; /* that the theorem takes */
    double largest_step;
    double step;        /* 0 if, in so few rounds, none lowers the bound */
    double rounds;      /* infinite if no number of them reaches the error */
    double error;       /* bounds the expected error after those rounds */
    double floor;       /* what that bound tends to at this step */
    double least_floor; /* and as the step tends to 0 */
    bool order_only;
    double order; /* the published order of the rounds, without constants or logarithms; or NaN */
} ectl_guarantee;

/* For x -= step g, with any estimator. */
ectl_status ectl_abc_guarantee(ectl_abc abc, const ectl_problem *problem, ectl_goal goal,
                               ectl_guarantee *guarantee, ectl_error *error);

/* For a method and its compressor. If no theorem covers the case, the error says why. */
ectl_status ectl_method_guarantee(const ectl_settings *settings, const ectl_problem *problem,
                                  ectl_goal goal, ectl_guarantee *guarantee, ectl_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
