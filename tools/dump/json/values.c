// SPDX-License-Identifier: MIT
#include "json/values.h"

#include <math.h>

#include "json/json.h"

json_object *new_object(void)
{
	return allocated(json_object_new_object());
}

json_object *add_array(json_object *object, const char *key)
{
	json_object *array = allocated(json_object_new_array());

	document_add(object, key, array);
	return array;
}

json_object *push_value(json_object *array, json_object *value)
{
	if (json_object_array_add(array, value))
		out_of_memory();
	return value;
}

json_object *new_text(const char *value)
{
	return value ? allocated(json_object_new_string(value)) : NULL;
}

json_object *new_number(double value)
{
	char digits[32];

	if (!isfinite(value))
		return NULL;
	snprintf(digits, sizeof(digits), "%.15g", value + 0.0);
	return allocated(json_object_new_double_s(value, digits));
}
