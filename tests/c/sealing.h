/* The checksum of messages and states, as docs/message-format.md gives it. */
#ifndef TESTS_SEALING_H
#define TESTS_SEALING_H

#include <stddef.h>
#include <stdint.h>

/* Gives altered bytes a valid checksum again, if they have room for one. */
void reseal(uint8_t *data, size_t size);

#endif
