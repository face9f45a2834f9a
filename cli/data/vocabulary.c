#include "data/vocabulary.h"

#include <xxhash.h>

/* The word's, or the empty one where it would go. */
static uint32_t *slot_of(const vocabulary *words, const char *word) {
    for (size_t at = XXH3_64bits(word, strlen(word));; at++) {
        uint32_t *slot = &words->slots[at & (words->slot_count - 1)];
        if (*slot == 0 || strcmp(word_at(words, *slot - 1), word) == 0)
            return slot;
    }
}

size_t find_word(const vocabulary *words, const char *word) {
    const uint32_t found = words->count > 0 ? *slot_of(words, word) : 0;
    return found > 0 ? found - 1 : words->count;
}

static void double_slots(arena *memory, vocabulary *words) {
    words->slot_count = larger(2 * words->slot_count, 8);
    memset(GROW(memory, words->slots, words->slot_count), 0,
           words->slot_count * sizeof *words->slots);
    for (size_t i = 0; i < words->count; i++)
        *slot_of(words, word_at(words, i)) = (uint32_t)(i + 1);
}

size_t add_word(arena *memory, vocabulary *words, const char *word) {
    const size_t number = find_word(words, word);
    if (number < words->count)
        return number;
    const size_t start = number > 0 ? words->starts[number] : 0;
    const size_t size = strlen(word) + 1;
    memcpy(GROW(memory, words->text, start + size) + start, word, size);
    GROW(memory, words->starts, number + 2)[number] = start;
    words->starts[number + 1] = start + size;
    if (2 * number >= words->slot_count)
        double_slots(memory, words);
    *slot_of(words, word) = (uint32_t)(number + 1);
    words->count++;
    return number;
}

char *trim(char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    for (char *end = text + strlen(text); end > text && (end[-1] == ' ' || end[-1] == '\t');)
        *--end = '\0';
    return text;
}

vocabulary words_of_list(arena *memory, const char *list) {
    vocabulary words = {0};
    char *rest = arena_format(memory, "%s", list);
    for (char *item; (item = strsep(&rest, ","));)
        add_word(memory, &words, trim(item));
    return words;
}
