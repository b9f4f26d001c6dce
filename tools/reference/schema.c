// SPDX-License-Identifier: MIT
/* Writes the record's JSON Schema. Each shape becomes an entry of "$defs" when it is first used. */
#include <stdarg.h>

#include "json/json.h"
#include "reference.h"

#define REFERENCE(name) "{'$ref': '#/$defs/" name "'}"

static json_object *definitions;

static json_object *value_schema(const struct field *field);

/* Parses a piece of JSON. json-c takes single quotes, which spares the escapes. */
static PRINTF_LIKE(1) json_object *json(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return allocated(json_tokener_parse(text));
}

static json_object *with(json_object *object, const char *key, json_object *value)
{
	document_add(object, key, value);
	return object;
}

/* The member @key of @object, which is made from @empty if it is not there yet. */
static json_object *member(json_object *object, const char *key, const char *empty)
{
	if (!json_object_object_get(object, key))
		document_add(object, key, json("%s", empty));
	return json_object_object_get(object, key);
}

static void push(json_object *object, const char *key, json_object *value)
{
	if (json_object_array_add(member(object, key, "[]"), value))
		out_of_memory();
}

static void add_property(json_object *schema, const char *key, json_object *value, bool required)
{
	if (required)
		push(schema, "required", json("'%s'", key));
	document_add(member(schema, "properties", "{}"), key, value);
}

static json_object *described_value(const struct field *field)
{
	char text[256];

	snprintf(text, sizeof(text), "%s.", field->meaning);
	return with(value_schema(field), "description", allocated(json_object_new_string(text)));
}

/* A table has all of its required columns first and in order, and may have more after them. */
static json_object *cells_schema(const struct field *table, bool names)
{
	json_object *schema = json("{'type': 'array'}");
	size_t count = 0;

	for (const struct field *column = table->fields; column->key && !column->optional;
	     column++, count++)
		push(schema, "prefixItems",
		     names ? json("{'const': '%s'}", column->key) : described_value(column));
	if (names)
		document_add(schema, "items", json("{'type': 'string'}"));
	return with(schema, "minItems", json("%zu", count));
}

static void add_field(json_object *schema, const struct field *field)
{
	if (field->pooled)
		add_property(schema, TABLE_STRINGS,
			     json("{'type': 'array', 'items': {'type': 'string'}}"), true);
	if (field->type == FIELD_TABLE)
		add_property(schema, TABLE_COLUMNS, cells_schema(field, true), true);
	add_property(schema, field->key, described_value(field),
		     !field->optional || field->promised);
}

/* Adds the keys that a row has only for one value of its first field, which is a choice. */
static void add_variant(json_object *schema, const struct field *fields, unsigned int choice)
{
	json_object *variant = json("{'if': {'properties': {'%s': {'const': '%s'}}}}", fields->key,
				    fields->names[choice]);

	for (const struct field *field = fields; field->key; field++) {
		if (field->only_for >> choice & 1)
			add_field(member(variant, "then", "{}"), field);
	}
	if (json_object_object_get(variant, "then"))
		push(schema, "allOf", variant);
	else
		json_object_put(variant);
}

static json_object *add_fields(json_object *schema, const struct field *fields)
{
	for (const struct field *field = fields; field->key; field++) {
		if (!field->only_for)
			add_field(schema, field);
	}
	for (unsigned int choice = 0; fields->names && fields->names[choice]; choice++)
		add_variant(schema, fields, choice);
	return schema;
}

static json_object *shape_schema(const struct field *field)
{
	json_object *schema;

	if (field->fields)
		return add_fields(json("{'type': %s}",
				       field->nullable ? "['object', 'null']" : "'object'"),
				  field->fields);
	schema = json("{}");
	for (const char *const *name = field->names; *name; name++)
		push(schema, "enum", json("'%s'", *name));
	return schema;
}

static json_object *shape_reference(const struct field *field)
{
	const struct shape_name name = shape_of(field);

	if (!json_object_object_get(definitions, name.text))
		document_add(definitions, name.text, shape_schema(field));
	return json(REFERENCE("%s"), name.text);
}

static json_object *object_schema(const struct field *field)
{
	json_object *schema = shape_reference(field);

	if (field->sparse)
		document_add(schema, "type", json("'object'"));
	if (field->only_figures)
		document_add(schema, "additionalProperties", json(REFERENCE("figure")));
	return schema;
}

static json_object *row_schema(const struct field *list)
{
	return list->bare ? value_schema(list->fields) : shape_reference(list);
}

static json_object *value_schema(const struct field *field)
{
	switch (field->type) {
	case FIELD_NUMBER:
	case FIELD_FIGURE:
		return json(REFERENCE("%s"), can_be_null(field) ? "figure" : "number");
	case FIELD_DIGITS:
		return json("{'type': %s, 'pattern': '^[0-9]{1,20}$'}",
			    can_be_null(field) ? "['string', 'null']" : "'string'");
	case FIELD_FLAG:
		return json("{'type': 'boolean'}");
	case FIELD_TEXT:
	case FIELD_TEXT_OR_NULL:
		if (field->pooled)
			return json(REFERENCE("figure"));
		return json("{'type': %s}", can_be_null(field) ? "['string', 'null']" : "'string'");
	case FIELD_TIME:
		return json("{'type': 'string', 'format': 'date-time', 'pattern': "
			    "'^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?"
			    "(Z|[+-][0-9]{2}:[0-9]{2})$'}");
	case FIELD_CHOICE:
		return shape_reference(field);
	case FIELD_OBJECT:
		return object_schema(field);
	case FIELD_ARRAY:
		return with(json("{'type': 'array'}"), "items", row_schema(field));
	case FIELD_MAP:
		return with(json("{'type': 'object'}"), "additionalProperties", row_schema(field));
	case FIELD_TABLE:
		return with(json("{'type': 'array'}"), "items", cells_schema(field, false));
	case FIELD_COUNTERS:
		return json("{'type': 'object', 'additionalProperties': " REFERENCE("number") "}");
	case FIELD_OPAQUE:
		break;
	}
	return json("{'type': 'object'}");
}

void write_schema(FILE *out)
{
	json_object *schema =
		json("{'$schema': 'https://json-schema.org/draft/2020-12/schema',"
		     " '$comment': 'Written by make reference, from tools/dump/model/fields*.c.',"
		     " 'title': 'khprof run record, version %d',"
		     " 'description': 'record.md explains the record. "
		     "Readers must ignore keys that they do not know.',"
		     " 'type': 'object'}",
		     RECORD_VERSION);

	definitions = json("{'number': {'type': 'integer', 'minimum': 0,"
			   " 'maximum': 18446744073709551615},"
			   " 'figure': {'description': 'Null if it could not be measured.',"
			   " 'type': ['integer', 'null'], 'minimum': 0,"
			   " 'maximum': 18446744073709551614}}");
	add_property(schema, "schema", json("{'const': '%s'}", RECORD_SCHEMA), true);
	add_property(schema, "version", json("{'const': %d}", RECORD_VERSION), true);
	document_print(out, with(add_fields(schema, record_fields), "$defs", definitions));
}
