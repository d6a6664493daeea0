//! glTF's integers, which may be written as `29.0` or `2.9e1`.

use serde_json::Value;

use crate::error::Result;
use crate::limits::Limits;

/// A value as an index, however it is written.
pub(super) fn index(value: &Value) -> Option<usize> {
    whole(value.as_f64()?).and_then(|whole| whole.try_into().ok())
}

fn whole(number: f64) -> Option<u64> {
    (number.is_sign_positive() && number.fract() == 0.0 && number <= f64::from(u32::MAX)).then_some(number as u64)
}

/// The same JSON with whole numbers written as integers, for the schema and for writers. `None` if it has no others.
pub(super) fn with_plain_integers(json: &[u8], limits: &Limits) -> Result<Option<Value>> {
    limits.check_unpacked_bytes((memchr::memchr_iter(b',', json).count() * size_of::<Value>()) as u64)?;
    Ok(serde_json::from_slice(json).ok().and_then(|mut value| make_plain(&mut value).then_some(value)))
}

/// Whether anything changed. The parser has bounded the depth.
fn make_plain(value: &mut Value) -> bool {
    match value {
        Value::Number(number) if number.is_f64() => {
            number.as_f64().and_then(whole).map(|whole| *number = whole.into()).is_some()
        }
        Value::Array(items) => items.iter_mut().fold(false, |changed, item| changed | make_plain(item)),
        Value::Object(members) => {
            let own = members.iter_mut().filter(|(key, _)| *key != "extras");
            own.fold(false, |changed, (_, member)| changed | make_plain(member))
        }
        _ => false,
    }
}
