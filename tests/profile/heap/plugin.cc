// SPDX-License-Identifier: GPL-2.0
/* Brings C++ into a C program, and has thread-local storage that malloc() must provide. */
#include <cstdint>
#include <new>

thread_local char plugin_storage[70000];

extern "C" void *plugin_touch_storage(void *)
{
	plugin_storage[0] = 1;
	return nullptr;
}

extern "C" void *plugin_allocate(void *)
{
	delete[] new char[100];
	return new char[4321];
}

/* Returns null unless it caught the exception. */
extern "C" void *plugin_fail(void *result)
{
	try {
		::operator delete(::operator new(PTRDIFF_MAX));
	} catch (const std::bad_alloc &) {
		return result;
	}
	return nullptr;
}
