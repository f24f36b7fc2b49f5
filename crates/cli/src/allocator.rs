//! A training step allocates megabytes at a time, which the system allocator would map and unmap at every step.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay` in mimalloc.h, which the bindings do not name.
const PURGE_DELAY_MS: libmimalloc_sys::mi_option_t = 15;

/// By default freed memory goes back to the system every second, and the next step waits for it to be cleared.
pub fn keep_freed_memory() {
    // SAFETY: it only stores a number, and the commands call it before they start a thread.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY_MS, 60_000) }
}
