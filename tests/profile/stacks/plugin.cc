// SPDX-License-Identifier: GPL-2.0
namespace shop
{
static volatile int steps;

template <typename Item> struct Basket {
	__attribute__((always_inline)) static void weigh(void (*arrive)())
	{
		arrive();
		steps = 1;
	}

	__attribute__((noinline)) static void fill(void (*arrive)())
	{
		weigh(arrive);
		steps = 2;
	}
};

static __attribute__((noinline)) void browse(void (*arrive)())
{
	Basket<int>::fill(arrive);
	steps = 3;
}
} // namespace shop

extern "C" void plugin_enter(void (*arrive)())
{
	shop::browse(arrive);
	shop::steps = 4;
}
