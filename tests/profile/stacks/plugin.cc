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

struct Queue {
	/* With a lambda for its argument, it has no symbol. */
	template <typename Turn> __attribute__((always_inline)) static void wait(Turn turn)
	{
		turn();
		steps = 5;
	}
};

static __attribute__((noinline)) void browse(void (*arrive)())
{
	Queue::wait([arrive] { Basket<int>::fill(arrive); });
	steps = 3;
}
} // namespace shop

extern "C" void plugin_enter(void (*arrive)())
{
	shop::browse(arrive);
	shop::steps = 4;
}
