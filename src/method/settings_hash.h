/* What messages and saved states carry of the settings. docs/message-format.md specifies it. */
#ifndef ECTL_METHOD_SETTINGS_HASH_H
#define ECTL_METHOD_SETTINGS_HASH_H

#include "method/setup.h"

uint32_t ectl_settings_hash(const ectl_setup *setup, const ectl_settings *settings);

#endif
