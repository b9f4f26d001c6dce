// SPDX-License-Identifier: GPL-2.0
//! A plugin with a method, and another that is inlined into it.
#![no_std]

type Arrive = extern "C" fn();

struct Basket;

impl Basket {
    #[inline(always)]
    fn weigh(arrive: Arrive) {
        arrive();
    }

    #[inline(never)]
    fn fill(arrive: Arrive) {
        Self::weigh(arrive);
        keep_frame();
    }
}

/// Keeps the call before it from becoming a jump.
fn keep_frame() {
    // SAFETY: it is a reference to a constant.
    unsafe { core::ptr::read_volatile(&0u8) };
}

#[no_mangle]
pub extern "C" fn plugin_enter(arrive: Arrive) {
    Basket::fill(arrive);
    keep_frame();
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
