// SPDX-License-Identifier: GPL-2.0
/* Every form of new and delete: 13 blocks of 100 bytes and an empty one, of which one is kept. */
#include <cstdint>
#include <new>

#include <khprof.h>

namespace forms
{
constexpr std::size_t size = 100;
constexpr std::align_val_t wide{ 256 };
void *kept;

__attribute__((noinline)) bool use_all()
{
	void *aligned = ::operator new(size, wide);
	const bool is_aligned = reinterpret_cast<std::uintptr_t>(aligned) % 256 == 0;

	::operator delete(aligned, wide);
	::operator delete[](::operator new[](size, wide), wide);
	::operator delete(::operator new(size, wide), size, wide);
	::operator delete[](::operator new[](size, wide), size, wide);
	::operator delete(::operator new(size, wide, std::nothrow), wide, std::nothrow);
	::operator delete[](::operator new[](size, wide, std::nothrow), wide, std::nothrow);
	::operator delete(::operator new(size));
	::operator delete[](::operator new[](size));
	::operator delete(::operator new(size), size);
	::operator delete[](::operator new[](size), size);
	::operator delete(::operator new(size, std::nothrow), std::nothrow);
	::operator delete[](::operator new[](size, std::nothrow), std::nothrow);
	::operator delete(::operator new(0));
	kept = ::operator new(size);
	return is_aligned;
}
} // namespace forms

static bool throws()
{
	try {
		::operator delete(::operator new(PTRDIFF_MAX / 2, forms::wide), forms::wide);
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}

int main()
{
	const khprof_stage_t stage = khprof_stage_define("forms");
	struct khprof_run *run;

	/* Counting must go on after an exception. */
	if (khprof_start(nullptr, &run) || !throws())
		return 1;
	const struct khprof_span span = khprof_span_begin(stage);
	const bool is_aligned = forms::use_all();

	khprof_span_end(span);
	return khprof_finish(run, KHPROF_STATE_COMPLETED) || !is_aligned;
}
