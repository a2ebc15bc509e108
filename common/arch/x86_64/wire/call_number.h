#pragma once

#include <stdint.h>

#define CALL_NUMBER_REACH 40

// The constant that eax holds at `end`, if the CALL_NUMBER_REACH bytes before it show that, or -1.
long call_number_before(const uint8_t *end);
