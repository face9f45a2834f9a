/* Different texts, numbered in the order in which they came. It starts zeroed. */
#ifndef CLI_DATA_VOCABULARY_H
#define CLI_DATA_VOCABULARY_H

#include "base/arena.h"
#include "base/basics.h"

typedef struct {
    size_t count;
    char *text; /* the words, end to end */
    size_t *starts;
    struct word_head *heads;
    uint32_t *slots; /* a hash table of their numbers plus one */
    size_t slot_count;
} vocabulary;

/* Valid until the next word is added. */
static inline const char *word_at(const vocabulary *words, size_t number) {
    return words->text + words->starts[number];
}

/* These return the word's number. One that is not found has the number `count`. */
size_t add_word(arena *memory, vocabulary *words, const char *word);
size_t find_word(const vocabulary *words, const char *word);
size_t find_padded_word(const vocabulary *words, const char *text, size_t length);

static inline bool has_word(const vocabulary *words, const char *word) {
    return find_word(words, word) < words->count;
}

/* The items of a list with commas, without the spaces around them. */
vocabulary words_of_list(arena *memory, const char *list);

/* Overwrites the spaces at its end, and returns where those at its start stop. */
char *trim(char *text);

#endif
