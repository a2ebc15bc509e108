// Short ways to fill and print json-c's objects.
#pragma once

#include <json-c/json.h>
#include <stdint.h>

// NULL text gives null.
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_number(json_object *object, const char *key, int64_t number);

// These return the new member or element, which its parent owns.
json_object *json_set_object(json_object *object, const char *key);
json_object *json_set_array(json_object *object, const char *key);
json_object *json_append_object(json_object *array);
void json_append_text(json_object *array, const char *text);

// Prints it to standard output, safe for a terminal, and frees it.
void json_print(json_object *object);
