#include <stdio.h>
#include <string.h>

#include "commands/commands.h"

void print_items(const ectl_item *(*item_at)(size_t index)) {
    constexpr int COLUMN = 23;
    for (size_t i = 0; item_at(i); i++) {
        const bool fits = strlen(item_at(i)->example) <= COLUMN;
        printf("  %-*s%s%*s %s\n", COLUMN, item_at(i)->example, fits ? "" : "\n  ",
               fits ? 0 : COLUMN, "", item_at(i)->summary);
    }
}

void print_catalogue() {
    puts("\nMethods (auto takes ec for a model of matrices, and else damped):");
    print_items(ectl_method);
    puts("\nCompressors (auto takes lowrank for a model of matrices, and else topk):");
    print_items(ectl_compressor);
}

void print_catalogue_for_training() {
    print_catalogue();
    puts("\nEstimators:");
    print_items(ectl_estimator_item);
}
