/* The earlier assumptions on a biased estimator, each as a case of Biased ABC. */
#include <math.h>

#include "base/status.h"

constexpr int ASSUMPTIONS = 8;
constexpr int MOST_PARAMETERS = 4;

static const struct {
    ectl_item item;
    size_t parameters;
    const char *needs;
} assumptions[ASSUMPTIONS] = {
    {{"strong growth 1", "A1:alpha=0.5,beta=2", "alpha |v|^2 <= E |g|^2 <= beta <E g, v>"},
     2,
     "0 < alpha <= beta^2"},
    {{"strong growth 2", "A2:tau=0.5,beta=2", "<E g, v> >= max(tau |v|^2, E |g|^2 / beta)"},
     2,
     "0 < tau <= beta"},
    {{"contractive", "A3:delta=0.1", "E |g - v|^2 <= (1 - delta) |v|^2"}, 1, "0 < delta <= 1"},
    {{"bias and variance", "A4:eta=0.5,xi=1", "|E g - v|^2 <= eta |v|^2, Var g <= xi |v|^2"},
     2,
     "eta < 1"},
    {{"bounded relative error", "A5:r=0.5,zeta=2", "always <g, v> >= r |v|^2, |g|^2 <= zeta |v|^2"},
     2,
     "0 < r^2 <= zeta"},
    {{"bias and noise", "A6:m=0.5,phi2=1,M=2,sigma2=1",
      "|E g - v|^2 <= m |v|^2 + phi2, Var g <= M |E g|^2 + sigma2"},
     4,
     "m < 1"},
    {{"absolute error", "A7:Delta2=1", "E |g - v|^2 <= Delta2"}, 1, "nothing more"},
    {{"first and second moments", "A8:q=0.5,u=1,U=2,Q=1",
      "<E g, v> >= q |v|^2, |E g| <= u |v|, Var g <= U |v|^2 + Q"},
     4,
     "0 < q <= u"},
};

const ectl_item *ectl_assumption(unsigned number) {
    return number >= 1 && number <= ASSUMPTIONS ? &assumptions[number - 1].item : nullptr;
}

/* From |E g - v|^2 <= (1 - room) |v|^2, with E |g|^2 at most (1 + that root)^2 + more. */
static ectl_abc within_ball(double room, double more) {
    const double most_gain = 1 + sqrt(1 - room);
    return (ectl_abc){.B = most_gain * most_gain + more, .b = room / most_gain};
}

/* Parameters that no estimator can have give a b that is not above 0. */
static ectl_abc implied(unsigned number, const double *p) {
    switch (number) {
    case 1:
        return (ectl_abc){.B = p[1] * p[1], .b = p[0] <= p[1] * p[1] ? p[0] / p[1] : 0};
    case 2:
        return (ectl_abc){.B = p[1] * p[1], .b = p[0] <= p[1] ? p[0] : 0};
    case 3:
        return within_ball(p[0], 0);
    case 4:
        return within_ball(1 - p[0], p[1]);
    case 5:
        return (ectl_abc){.B = p[1], .b = p[0] * p[0] <= p[1] ? p[0] : 0};
    case 6:
        return (ectl_abc){.B = 2 * (p[2] + 1) * (p[0] + 1),
                          .C = 2 * (p[2] + 1) * p[1] + p[3],
                          .b = (1 - p[0]) / 2,
                          .c = p[1] / 2};
    case 7:
        return (ectl_abc){.B = 2, .C = 2 * p[0], .b = 0.5, .c = p[0] / 2};
    default:
        return (ectl_abc){.B = p[2] + p[1] * p[1], .C = p[3], .b = p[0] <= p[1] ? p[0] : 0};
    }
}

ectl_status ectl_assumption_abc(unsigned number, const double *parameters, size_t count,
                                ectl_abc *abc, ectl_error *error) {
    if (!ectl_assumption(number))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "the assumptions to map are A1 to A8");
    if (!parameters || count != assumptions[number - 1].parameters)
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "A%u takes the parameters of %s", number,
                         ectl_assumption(number)->example);
    double p[MOST_PARAMETERS] = {};
    bool finite = true;
    for (size_t i = 0; i < count; i++) {
        p[i] = parameters[i];
        finite = finite && p[i] >= 0 && p[i] <= 1e100;
    }
    if (!finite || !(implied(number, p).b > 0))
        return ECTL_FAIL(error, ECTL_BAD_ARGUMENT, "A%u needs parameters from 0 to 1e100, and %s",
                         number, assumptions[number - 1].needs);
    *abc = implied(number, p);
    return ECTL_OK;
}
