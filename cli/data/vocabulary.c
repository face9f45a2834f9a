#include "data/vocabulary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "data/file.h"

/* With this much room, a word is nearly always in the first slot that is tried. */
constexpr int SLOTS_PER_WORD = 4;
constexpr int FEWEST_SLOTS = 128;

/* A word's first bytes, filled up with zeros. A short word is hashed and compared by this alone. */
typedef struct word_head {
    uint64_t halves[2];
} word_head;

static_assert(sizeof(word_head) <= PADDING, "a head is read at once");

static word_head head_of(const char *word, size_t length) {
    word_head head = {};
    memcpy(&head, word, smaller(length, sizeof head));
    return head;
}

/* With no branch on the length, which the CPU could not predict. */
static word_head head_of_padded(const char *text, size_t length) {
    static const word_head masks[2] = {{{UINT64_MAX, UINT64_MAX}}};
    word_head head;
    word_head mask;
    memcpy(&head, text, sizeof head);
    memcpy(&mask, (const char *)&masks[1] - smaller(length, sizeof mask), sizeof mask);
    return (word_head){{head.halves[0] & mask.halves[0], head.halves[1] & mask.halves[1]}};
}

static size_t length_of(const vocabulary *words, size_t number) {
    return words->starts[number + 1] - words->starts[number] - 1;
}

/* The word's, or the empty one where it would go. */
__attribute__((always_inline)) static inline uint32_t *
slot_of(const vocabulary *words, word_head head, const char *word, size_t length) {
    const bool is_short = length < sizeof head;
    for (size_t at = is_short ? XXH3_64bits(&head, sizeof head) : XXH3_64bits(word, length);;
         at++) {
        uint32_t *slot = &words->slots[at & (words->slot_count - 1)];
        const size_t number = (size_t)*slot - 1;
        if (*slot == 0 || (is_short ? memcmp(&words->heads[number], &head, sizeof head) == 0
                                    : length_of(words, number) == length &&
                                          memcmp(word_at(words, number), word, length) == 0))
            return slot;
    }
}

__attribute__((always_inline)) static inline size_t find(const vocabulary *words, word_head head,
                                                         const char *word, size_t length) {
    const uint32_t found = words->count > 0 ? *slot_of(words, head, word, length) : 0;
    return found > 0 ? found - 1 : words->count;
}

size_t find_word(const vocabulary *words, const char *word) {
    return find(words, head_of(word, strlen(word)), word, strlen(word));
}

size_t find_padded_word(const vocabulary *words, const char *text, size_t length) {
    return find(words, head_of_padded(text, length), text, length);
}

static void fill_slot(vocabulary *words, size_t number) {
    *slot_of(words, words->heads[number], word_at(words, number), length_of(words, number)) =
        (uint32_t)(number + 1);
}

static void double_slots(arena *memory, vocabulary *words) {
    words->slot_count = larger(2 * words->slot_count, FEWEST_SLOTS);
    memset(GROW(memory, words->slots, words->slot_count), 0,
           words->slot_count * sizeof *words->slots);
    for (size_t i = 0; i < words->count; i++)
        fill_slot(words, i);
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
    GROW(memory, words->heads, number + 1)[number] = head_of(word, size - 1);
    if (SLOTS_PER_WORD * number >= words->slot_count)
        double_slots(memory, words);
    fill_slot(words, number);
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
    vocabulary words = {};
    char *rest = arena_format(memory, "%s", list);
    for (char *item; (item = strsep(&rest, ","));)
        add_word(memory, &words, trim(item));
    return words;
}
