#include "train/exchange.h"

ectl_settings slice_settings(const recipe *plan, size_t number, size_t threads) {
    ectl_settings settings = plan->settings;
    settings.slices = plan->exchange.slices;
    settings.slice = (uint32_t)number;
    settings.downlink = *plan->exchange.downlink ? plan->exchange.downlink : nullptr;
    settings.threads = (unsigned)larger(threads, 1);
    return settings;
}

static item_range served_by(const exchange *self, size_t rank) {
    const ectl_exchange *shape = &self->plan->exchange;
    return shape->sharded ? items_of(rank, shape->slices) : (item_range){0, shape->slices};
}

static ectl_status open_slice(exchange *self, size_t number, size_t threads, ectl_error *error) {
    const problem *task = self->plan->task;
    slice *own = &self->slices[number];
    ectl_settings settings = slice_settings(self->plan, number, threads);
    ectl_status status = ECTL_OK;
    if (number >= self->served.first && number < self->served.end)
        status = ectl_server_create(&settings, (uint32_t)task->clients, &own->server, error);
    if (own->server) {
        own->room = NEW(&self->memory, uint8_t, ectl_server_relay_bound(own->server));
        status = ectl_server_set_weights(own->server, task->weights, error);
    }
    settings.receiver = true;
    return status == ECTL_OK && settings.downlink
               ? ectl_server_create(&settings, 1, &own->receiver, error)
               : status;
}

ectl_status exchange_open(exchange *self, const recipe *plan, size_t threads, ectl_error *error) {
    const size_t slices = plan->exchange.slices;
    self->plan = plan;
    self->served = served_by(self, own_rank());
    self->slices = NEW(&self->memory, slice, slices);
    self->messages = NEW(&self->memory, ectl_bytes, slices * plan->task->clients);
    self->relayed = NEW(&self->memory, ectl_bytes, slices);
    self->outgoing = NEW(&self->memory, ectl_bytes, rank_count());
    ectl_status status = ECTL_OK;
    for (size_t i = 0; status == ECTL_OK && i < slices; i++)
        status = open_slice(self, i, threads / slices, error);
    return status;
}

void exchange_close(exchange *self) {
    for (size_t i = 0; self->slices && i < self->plan->exchange.slices; i++) {
        ectl_server_destroy(self->slices[i].server);
        ectl_server_destroy(self->slices[i].receiver);
    }
    arena_release(&self->up.memory);
    arena_release(&self->down.memory);
    arena_release(&self->memory);
}

static ectl_bytes *row_of(const exchange *self, size_t number) {
    return self->messages + number * self->plan->task->clients;
}

void exchange_begin(exchange *self, pause_wish wish) {
    memset(&self->news, 0, offsetof(round_news, error));
    self->news.wish = (uint16_t)wish;
}

void exchange_add(exchange *self, const ectl_bytes *messages, double loss) {
    for (size_t i = 0; i < self->plan->exchange.slices; i++) {
        row_of(self, i)[self->news.senders] = messages[i];
        self->news.bytes += messages[i].size;
    }
    self->news.senders++;
    self->news.loss += loss;
}

void exchange_fail(exchange *self, ectl_status status, const ectl_error *error) {
    if (status == ECTL_OK || self->news.status != ECTL_OK)
        return;
    self->news.status = (uint16_t)status;
    self->news.error = *error;
}

static size_t put(exchange *self, size_t at, const void *data, size_t size) {
    memcpy(GROW(&self->memory, self->parcels, at + size) + at, data, size);
    return at + size;
}

static size_t news_size(const round_news *news) {
    return news->status == ECTL_OK ? offsetof(round_news, error) : sizeof *news;
}

/* A parcel is the news and then, unless that is a failure, each message after its size. */
static size_t put_messages(exchange *self, size_t at, const ectl_bytes *messages, size_t count) {
    for (size_t i = 0; self->news.status == ECTL_OK && i < count; i++)
        at = put(self, put(self, at, &(uint32_t){(uint32_t)messages[i].size}, sizeof(uint32_t)),
                 messages[i].data, messages[i].size);
    return at;
}

static const uint8_t *take_messages(const uint8_t *at, ectl_bytes *messages, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t size;
        memcpy(&size, at, sizeof size);
        messages[i] = (ectl_bytes){at + sizeof size, size};
        at += sizeof size + size;
    }
    return at;
}

/* Returns where the messages start, or NULL after a failure. */
static const uint8_t *take_news(exchange *self, ectl_bytes parcel, round_news *news) {
    memcpy(news, parcel.data, smaller(parcel.size, sizeof *news));
    exchange_fail(self, news->status, &news->error);
    return news->status == ECTL_OK ? (const uint8_t *)parcel.data + news_size(news) : nullptr;
}

static const ectl_bytes *send_up(exchange *self) {
    const bool sharded = self->plan->exchange.sharded;
    size_t at = 0;
    for (size_t rank = 0; rank < (sharded ? rank_count() : 1); rank++) {
        const size_t start = at;
        const item_range wanted = served_by(self, rank);
        at = put(self, at, &self->news, news_size(&self->news));
        for (size_t i = wanted.first; i < wanted.end; i++)
            at = put_messages(self, at, row_of(self, i), self->news.senders);
        self->outgoing[rank].size = at - start;
    }
    if (!sharded)
        return ranks_share(&self->up, self->parcels, at);
    for (size_t rank = 0, start = 0; rank < rank_count(); start += self->outgoing[rank++].size)
        self->outgoing[rank].data = self->parcels + start;
    return ranks_trade(&self->up, self->outgoing);
}

static void trade_up(exchange *self) {
    const ectl_bytes *parcels = send_up(self);
    exchange_begin(self, GO_ON);
    round_news *all = &self->news;
    for (size_t rank = 0; rank < rank_count(); rank++) {
        round_news news;
        const uint8_t *at = take_news(self, parcels[rank], &news);
        for (size_t i = self->served.first; at && i < self->served.end; i++)
            at = take_messages(at, row_of(self, i) + all->senders, news.senders);
        all->loss += news.loss;
        all->bytes += news.bytes;
        all->senders += news.senders;
        all->wish = news.wish > all->wish ? news.wish : all->wish;
    }
}

static void trade_down(exchange *self) {
    size_t size = put(self, 0, &self->news, news_size(&self->news));
    size = put_messages(self, size, self->relayed + self->served.first,
                        self->served.end - self->served.first);
    const ectl_bytes *parcels = ranks_share(&self->down, self->parcels, size);
    self->news.status = ECTL_OK;
    for (size_t rank = 0; rank < rank_count(); rank++) {
        round_news news;
        const uint8_t *at = take_news(self, parcels[rank], &news);
        const item_range theirs = served_by(self, rank);
        if (at)
            take_messages(at, self->relayed + theirs.first, theirs.end - theirs.first);
    }
}

static void serve(exchange *self, size_t number, const ectl_output *direction) {
    slice *own = &self->slices[number];
    ectl_bytes *relayed = &self->relayed[number];
    relayed->data = own->room;
    own->status =
        own->receiver
            ? ectl_server_relay(own->server, row_of(self, number), self->news.senders, nullptr, 0,
                                own->room, ectl_server_relay_bound(own->server), &relayed->size,
                                &own->error)
            : ectl_server_aggregate(own->server, row_of(self, number), self->news.senders,
                                    direction, 1, &own->error);
}

static void receive(exchange *self, size_t number, const ectl_output *direction) {
    slice *own = &self->slices[number];
    own->status =
        ectl_server_aggregate(own->receiver, &self->relayed[number], 1, direction, 1, &own->error);
}

/* The crew shares the slices out. Only its first worker changes the news, between these stages. */
static void on_slices(exchange *self, const worker *crew, item_range slices,
                      void (*stage)(exchange *, size_t, const ectl_output *),
                      const ectl_output *direction) {
    workers_meet(crew);
    for (size_t i = slices.first + crew->number; self->news.status == ECTL_OK && i < slices.end;
         i += crew->count)
        stage(self, i, direction);
    workers_meet(crew);
    for (size_t i = slices.first; crew->number == 0 && i < slices.end; i++)
        exchange_fail(self, self->slices[i].status, &self->slices[i].error);
}

void exchange_finish(exchange *self, const worker *crew, float *direction) {
    const ectl_exchange *shape = &self->plan->exchange;
    const ectl_output output = {direction, self->plan->task->dim, ECTL_FP32};
    if (crew->number == 0 && rank_count() > 1)
        trade_up(self);
    on_slices(self, crew, self->served, serve, &output);
    if (!*shape->downlink)
        return;
    if (crew->number == 0 && shape->sharded)
        trade_down(self);
    on_slices(self, crew, (item_range){0, shape->slices}, receive, &output);
}
