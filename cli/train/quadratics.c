#include "train/quadratics.h"

#include <inttypes.h>

#include "base/random.h"
#include "base/vectors.h"
#include "train/problem.h"

constexpr double LARGEST = 1e12;

static bool parse_size(const char *word, const char *key, double *value) {
    return after_prefix(word, key) && parse_real(after_prefix(word, key), 0, LARGEST, value);
}

/* The EControl paper's: for i = 1..n, a_i = i / sqrt(n) and b_i ~ N(0, zeta^2 / i^2 I). */
static bool least_squares(arena *memory, char *words, train_options *options, quadratics *made,
                          failure *why) {
    *made = (quadratics){.dim = 300, .sigma = 10};
    double zeta = 50;
    for (const char *word; (word = strsep(&words, ","));)
        if (after_prefix(word, "d=")
                ? !parse_whole(word + 2, 1, MAX_FEATURES, &made->dim)
                : !parse_size(word, "zeta=", &zeta) && !parse_size(word, "sigma=", &made->sigma))
            return REFUSE(why,
                          "synthetic:least-squares takes d= (a whole number from 1), zeta= and "
                          "sigma= (0 to 1e12), not '%s'",
                          word);
    const size_t clients = options->clients = options->clients ? options->clients : usual_clients();
    made->slopes = NEW(memory, double, clients);
    made->targets = NEW(memory, float, clients * made->dim);
    for (size_t i = 0; i < clients; i++) {
        float *b = made->targets + i * made->dim;
        random_stream random = random_open(options->seed, FOR_TARGETS, i, 0);
        random_normals(&random, b, made->dim);
        multiply(b, (float)(zeta / (double)(i + 1)), made->dim);
        made->slopes[i] = (double)(i + 1) / sqrt((double)clients);
    }
    made->description =
        arena_format(memory, "least squares with d = %" PRIu64 ", zeta = %g, sigma = %g", made->dim,
                     zeta, made->sigma);
    return true;
}

typedef struct {
    double *values;
    size_t rows;
    size_t columns;
} matrix;

/* Slashes part the rows, and spaces their entries. */
static bool parse_matrix(arena *memory, const char *text, double least, matrix *read) {
    char *rows = arena_format(memory, "%s", text);
    *read = (matrix){.values = NEW(memory, double, strlen(text))};
    size_t count = 0;
    for (char *row; (row = strsep(&rows, "/"));) {
        for (const char *word; (word = strsep(&row, " "));)
            if (*word && !parse_real(word, least, LARGEST, &read->values[count++]))
                return false;
        if (read->rows++ == 0)
            read->columns = count;
        if (count == 0 || count != read->rows * read->columns)
            return false;
    }
    return true;
}

/* f_i(x) = <c_i, x> + a_i |x|^2 / 2, but for a constant. */
static bool as_given(arena *memory, char *words, train_options *options, quadratics *made,
                     failure *why) {
    *made = (quadratics){};
    matrix c = {};
    matrix a = {};
    bool sound = true;
    for (const char *word; sound && (word = strsep(&words, ","));)
        sound = after_prefix(word, "c=")   ? parse_matrix(memory, word + 2, -LARGEST, &c)
                : after_prefix(word, "a=") ? parse_matrix(memory, word + 2, 1 / LARGEST, &a)
                                           : parse_size(word, "sigma=", &made->sigma);
    if (!sound || c.rows == 0 || (a.rows > 0 && (a.rows != c.rows || a.columns != 1)))
        return REFUSE(why,
                      "synthetic:quadratic takes c= with a vector for each client, and may take "
                      "a= with a positive number for each, and sigma=; as in "
                      "'synthetic:quadratic,c=1 1 5/1 5 1,a=1/2'");
    if (options->clients > 0 && options->clients != c.rows)
        return REFUSE(why, "--clients is %" PRIu64 ", but c= has %zu vectors", options->clients,
                      c.rows);
    options->clients = c.rows;
    made->dim = c.columns;
    made->slopes = NEW(memory, double, c.rows);
    made->targets = NEW(memory, float, c.rows *c.columns);
    for (size_t i = 0; i < c.rows; i++) {
        made->slopes[i] = a.rows > 0 ? sqrt(a.values[i]) : 1;
        for (size_t j = i * c.columns; j < (i + 1) * c.columns; j++)
            made->targets[j] = (float)(-c.values[j] / made->slopes[i]);
    }
    made->description = arena_format(memory, "a quadratic with sigma = %g", made->sigma);
    return true;
}

bool make_quadratics(arena *memory, const char *text, train_options *options, quadratics *made,
                     failure *why) {
    char *words = arena_format(memory, "%s", text);
    const char *name = strsep(&words, ",");
    if (strcmp(name, "least-squares") == 0)
        return least_squares(memory, words, options, made, why);
    if (strcmp(name, "quadratic") == 0)
        return as_given(memory, words, options, made, why);
    return REFUSE(why, "unknown synthetic problem '%s'; there are least-squares and quadratic",
                  name);
}
