//! Keeps a panic from unwinding out of the middle of a collection.

/// Runs `work`, and aborts the process if it panics.
///
/// It is for calls that the heap makes while objects are half moved or half freed, such as to an
/// observer or a destructor. Safe code could catch an unwinding panic, and go on to use that heap.
#[inline(always)]
pub(crate) fn abort_on_panic(work: impl FnOnce()) {
    struct Abort;

    impl Drop for Abort {
        fn drop(&mut self) {
            std::process::abort();
        }
    }

    let guard = Abort;
    work();
    std::mem::forget(guard);
}
