//! Keeps errors, panics and null pointers from crossing the boundary.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) type Outcome<T> = Result<T, Box<dyn Error>>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function. On an error or a panic, keeps the message and returns null, false or zero.
pub(crate) fn guard<T: Default>(body: impl FnOnce() -> Outcome<T>) -> T {
    let message = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("a bug in rigshift: {}", cause.unwrap_or("no cause given"))
        }
    };
    // A call from a thread's own destructors may find the slot gone.
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    T::default()
}

pub(crate) fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// A file may have a NUL in a name, which C's strings cannot hold.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

pub(crate) fn given<T>(argument: Option<T>, name: &str) -> Outcome<T> {
    argument.ok_or_else(|| format!("`{name}` is null").into())
}

/// # Safety
/// `pointer` is null or a C string that outlives the result.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    given((!pointer.is_null()).then_some(()), name)?;
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| format!("`{name}` is not UTF-8").into())
}

/// Fails unless the caller's array has just the length that is needed.
pub(crate) fn check_array<T>(pointer: *const T, count: usize, needed: usize, name: &str) -> Outcome<()> {
    given((!pointer.is_null()).then_some(()), name)?;
    match count == needed {
        true => Ok(()),
        false => Err(format!("`{name}` has {count} elements, where {needed} are needed").into()),
    }
}
