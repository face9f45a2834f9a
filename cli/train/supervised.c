/* From the options to the problem: data, classes, model and shards. */
#include "train/supervised.h"

#include "base/random.h"
#include "report/json.h"

constexpr int FEWEST_VECTORS = 4; /* of the model's size, in any run */

static examples examples_of(arena *memory, const table *data, class_list classes) {
    return (examples){data, classes.count ? number_classes(memory, data, classes) : nullptr};
}

/* Named as in a torch.nn.Sequential of Linear and ReLU modules. */
static void name_arrays(arena *memory, supervised *self) {
    const size_t depth = self->net.depth;
    ectl_array *arrays = NEW(memory, ectl_array, 2 * depth);
    saved_form *forms = NEW(memory, saved_form, 2 * depth);
    for (size_t i = 0; i < depth; i++) {
        const layer *each = &self->net.layers[i];
        uint64_t *shape = NEW(memory, uint64_t, 2);
        shape[each->sparse] = each->outputs;
        shape[!each->sparse] = each->inputs;
        forms[2 * i] = (saved_form){each->sparse, 1};
        forms[2 * i + 1] = (saved_form){false, each->bias_unit};
        arrays[2 * i] = (ectl_array){arena_format(memory, "%zu.weight", 2 * i), shape, 2};
        arrays[2 * i + 1] =
            (ectl_array){arena_format(memory, "%zu.bias", 2 * i), &shape[each->sparse], 1};
    }
    self->base.dim = self->net.dim;
    self->base.arrays = arrays;
    self->base.forms = forms;
    self->base.array_count = 2 * depth - !self->net.layers->has_biases;
}

static const char *list_classes(arena *memory, const schema *inputs, class_list classes) {
    json_t *list = json_array();
    for (size_t i = 0; i < classes.count; i++) {
        const double label = classes.labels[i];
        json_array_append_new(
            list, class_names(inputs) ? json_string(word_at(class_names(inputs), i))
                  : label == rint(label) && fabs(label) < 0x1p53 ? json_integer((json_int_t)label)
                                                                 : json_real(label));
    }
    return text_of_json(memory, list);
}

static void describe(arena *memory, supervised *self, const train_options *options,
                     class_list classes) {
    const model_choice *choice = &options->model;
    const schema *inputs = &self->data.inputs;
    const char *model = choice->hidden ? "mlp" : classes.count ? "logistic" : "linear";
    for (size_t i = 0; i < choice->hidden; i++)
        model = arena_format(memory, "%s%c%zu", model, i ? ',' : ':', choice->widths[i]);
    const table *train = self->train.data;
    self->base.model = model;
    self->base.has_hidden_units = choice->hidden > 0;
    self->base.classes = classes.count ? list_classes(memory, inputs, classes) : nullptr;
    self->base.inputs = options->out ? schema_as_text(memory, inputs) : nullptr;
    self->base.features = train->features;
    if (inputs->format == TABLE_FORMAT)
        self->base.label = arena_format(memory, "%s",
                                        inputs->columns[inputs->label].name
                                            ? inputs->columns[inputs->label].name
                                            : reference_to(inputs, inputs->label).text);
    self->base.description =
        arena_format(memory, "%s on %zu rows, %zu %sfeatures, %s", model, self->row_total,
                     train->features, train->kind == SPARSE ? "sparse " : "",
                     classes.count ? arena_format(memory, "%zu classes", classes.count)
                                   : "labels as quantities");
}

static void start(const problem *base, float *x) {
    const supervised *self = (const supervised *)base;
    random_stream random = random_open(self->seed, FOR_WEIGHTS, 0, 0);
    if (self->normal_start)
        random_normals(&random, x, base->dim);
    else
        network_start(&self->net, self->seed, x);
}

/* A random start can be far worse than an untrained model, and its weights have a penalty. */
static void allow_for_start(supervised *self) {
    arena working = {};
    float *x = NEW(&working, float, self->net.dim);
    start(&self->base, x);
    self->base.untrained_loss =
        fmax(self->base.untrained_loss, supervised_evaluate(&self->base, x, nullptr).objective);
    arena_release(&working);
}

bool find_data(arena *memory, const train_options *options, data_set *data, failure *why) {
    if (names_sites(options->data) || names_sites(options->test))
        return REFUSE(why,
                      SITE_MARK " is for econtrol train, and in --test only if DATA has it too");
    reading how = options->files;
    how.remarks = own_rank() == 0 ? how.remarks : nullptr;
    if (!options->loaded)
        return load_data_set(memory, options->data, options->test, options->holdout == 0, &how,
                             data, why);
    *data = *options->loaded;
    return true;
}

static bool open_sites(arena *memory, supervised *self, train_options *options, site_data *sites,
                       failure *why) {
    if (options->splits)
        return REFUSE(why,
                      "with " SITE_MARK ", each file is a client, so there is nothing to --split");
    if (options->clients == 0)
        options->clients = larger(count_sites(options->data), rank_count());
    ranks_follow_first(&options->clients, sizeof options->clients);
    self->base.clients = options->clients;
    self->base.has_sites = true;
    self->at_hand = items_of(own_rank(), options->clients);
    if (!check_clients(options->clients, why) ||
        !load_sites(memory, options->data, options->test, options->holdout == 0, &options->files,
                    options->clients, sites, why))
        return false;
    self->data = sites->data;
    self->base.data_hash = sites->hash;
    self->base.glance = is_spread(self) ? supervised_glance : nullptr;
    return true;
}

static bool open_pool(arena *memory, supervised *self, const train_options *options, failure *why) {
    if (!find_data(rank_count() > 1 ? &self->pooled : memory, options, &self->data, why))
        return false;
    if (options->out || rank_count() > 1)
        self->base.data_hash = data_set_hash(&self->data);
    self->base.keep_own_rows = rank_count() > 1 ? supervised_keep_own_rows : nullptr;
    return true;
}

bool open_supervised(arena *memory, train_options *options, const problem **opened, failure *why) {
    supervised *self = NEW(memory, supervised, 1);
    *self = (supervised){.base = {.start = start,
                                  .gradient = supervised_gradient,
                                  .value = supervised_value,
                                  .exact_gradient = supervised_exact_gradient,
                                  .evaluate = supervised_evaluate,
                                  .survey = supervised_survey,
                                  .know_curvature = supervised_know_curvature},
                         .penalties = {(float)options->l2, (float)options->bounded_penalty},
                         .sampling = is_kind(options->estimator, ECTL_SAMPLING) ? options->estimator
                                                                                : nullptr,
                         .normal_start = options->model.normal_start,
                         .seed = options->seed};
    const table *train = &self->data.train;
    class_list classes;
    site_data sites;
    const bool has_sites = names_sites(options->data);
    if (!(has_sites ? open_sites(memory, self, options, &sites, why)
                    : open_pool(memory, self, options, why)) ||
        !choose_classes(memory, self, &options->model, &classes, why))
        return false;
    self->train = examples_of(memory, train, classes);
    self->test = examples_of(memory, &self->data.test, classes);
    self->train_rows = all_rows(memory, train->rows);
    if (!choose_test_rows(memory, self, has_sites && sites.test_is_own, classes, why) ||
        !(has_sites ? take_site_shards(memory, self, options, &sites, why)
                    : deal_shards(memory, self, options, classes.count, why)))
        return false;
    condition_features(memory, self, options);

    self->net = network_shape(train, options->model.widths, options->model.hidden, classes.count,
                              !options->model.no_intercept);
    if ((double)self->net.dim * sizeof(float) > memory_of_machine() / FEWEST_VECTORS)
        return REFUSE(why, "a model of %zu parameters is past the limit of this machine's memory",
                      self->net.dim);
    self->zero_classes = NEW(memory, uint32_t, train->rows);
    suit_labels(memory, self, classes.count, options->step_rule == STEP_AUTO);
    name_arrays(memory, self);
    describe(memory, self, options, classes);
    self->threads = smaller(options->threads, larger(options->clients, PARTS));
    self->rooms = NEW(memory, workspace, self->threads);
    for (size_t i = 0; i < self->threads; i++)
        self->rooms[i] = network_workspace(memory, &self->net);
    for (size_t i = 0; i < PARTS; i++)
        self->part_gradients[i] = NEW(memory, float, self->net.dim);
    if (self->normal_start || (self->net.depth > 1 && options->l2 + options->bounded_penalty > 0))
        allow_for_start(self);
    *opened = &self->base;
    return true;
}
