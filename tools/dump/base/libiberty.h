/* SPDX-License-Identifier: MIT */
/*
 * What the tool uses of libiberty. Fedora's binutils have the archive without hashtab.h, and
 * distributions put demangle.h in different places. libiberty_test checks this against both.
 */
#ifndef DUMP_BASE_LIBIBERTY_H
#define DUMP_BASE_LIBIBERTY_H

#include <stddef.h>

typedef struct htab *htab_t;
typedef unsigned int hashval_t;
typedef hashval_t (*htab_hash)(const void *entry);
typedef int (*htab_eq)(const void *entry, const void *key);
typedef void (*htab_del)(void *entry);
typedef int (*htab_trav)(void **slot, void *context);

#define NO_INSERT 0
#define INSERT 1

htab_t htab_create_alloc(size_t slots, htab_hash hash, htab_eq equal, htab_del release,
			 void *(*allocate)(size_t, size_t), void (*deallocate)(void *));
void htab_delete(htab_t table);
void htab_empty(htab_t table);
void *htab_find(htab_t table, const void *key);
void **htab_find_slot(htab_t table, const void *key, unsigned int insert);
void htab_clear_slot(htab_t table, void **slot);
void htab_remove_elt(htab_t table, const void *key);
void htab_traverse(htab_t table, htab_trav visit, void *context);
void htab_traverse_noresize(htab_t table, htab_trav visit, void *context);
size_t htab_elements(htab_t table);
hashval_t htab_hash_string(const void *text);
int htab_eq_string(const void *text, const void *other);
hashval_t iterative_hash(const void *bytes, size_t size, hashval_t seed);

typedef void (*demangle_callbackref)(const char *piece, size_t size, void *context);

#define DMGL_NO_OPTS 0
#define DMGL_ANSI (1 << 1)

int cplus_demangle_v3_callback(const char *symbol, int options, demangle_callbackref put,
			       void *context);
int rust_demangle_callback(const char *symbol, int options, demangle_callbackref put,
			   void *context);

#endif /* DUMP_BASE_LIBIBERTY_H */
