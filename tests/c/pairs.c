#include "pairs.h"

#include <string.h>

bool choose_pair(size_t number, ectl_settings *settings) {
    size_t listed = 0;
    while (ectl_compressor(listed))
        listed++;
    for (size_t m = 0; ectl_method(m); m++) {
        for (size_t c = 0; c <= listed; c++) {
            settings->method = ectl_method(m)->name;
            settings->compressor =
                c < listed ? ectl_compressor(c)->example : "topk:5%,values=q2,block=500";
            settings->warmup = strcmp(settings->method, "ec-approximate") == 0 ? 2 : 0;
            if (ectl_describe(settings, &(ectl_description){}, nullptr) == ECTL_OK && number-- == 0)
                return true;
        }
    }
    return false;
}
