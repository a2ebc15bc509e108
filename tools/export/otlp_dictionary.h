// The tables that an OTLP request's samples point into. An entry is added when it is first asked
// for, so none is unused or there twice, and entry 0 of each table is the empty one.
#pragma once

#include "common/profile/profile.h"
#include "tools/export/otlp.pb-c.h"

// Packed messages. All zeros is an empty list.
struct packed_list {
	VEC(ProtobufCBinaryData) entries;
	struct table index;
};

ProtobufCBinaryData otlp_pack(const ProtobufCMessage *message); // From malloc.

// The index of the entry that equals `message`, which is added if there is none.
uint32_t packed_list_find(struct packed_list *list, const ProtobufCMessage *message);
void packed_list_free(struct packed_list *list);

struct otlp_dictionary;

struct otlp_dictionary *otlp_dictionary_create(const struct profile *profile);
void otlp_dictionary_destroy(struct otlp_dictionary *dictionary);

// Both give an index into the dictionary. The first takes one into the profile.
uint32_t otlp_string(struct otlp_dictionary *dictionary, uint32_t string);
uint32_t otlp_text(struct otlp_dictionary *dictionary, const char *text);

// A sample without its value. Its attributes last until the next call.
Otlp__Sample otlp_sample(struct otlp_dictionary *dictionary, const struct profile_sample *sample);

// Borrows the tables as they are now.
Otlp__Dictionary otlp_dictionary_message(const struct otlp_dictionary *dictionary);
