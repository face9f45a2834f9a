/* Every method with every compressor that it takes, from the library's own catalogue. */
#ifndef TESTS_PAIRS_H
#define TESTS_PAIRS_H

#include "econtrol.h"

/* Sets the method and the compressor of pair `number`. Returns false past the last. */
bool choose_pair(size_t number, ectl_settings *settings);

#endif
