//! Canonical JSON: RFC 8785, except that keys which are array indexes sort first, as in JavaScript.

use std::cmp::Ordering;

use serde_json::Value;

use super::digest::Digest;

/// The digest of the canonical form of `value`.
pub(crate) fn digest(value: &Value) -> Digest {
    let mut bytes = Vec::new();
    write(&mut bytes, value);
    Digest::exact(&bytes)
}

fn write(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Number(number) => {
            let number = number.as_f64().unwrap_or_default();
            out.extend_from_slice(ryu_js::Buffer::new().format(number).as_bytes());
        }
        Value::Array(values) => {
            out.push(b'[');
            for (index, value) in values.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write(out, value);
            }
            out.push(b']');
        }
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_unstable_by(|(a, _), (b, _)| order(a, b));
            out.push(b'{');
            for (index, (key, value)) in entries.into_iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_plain(out, key);
                out.push(b':');
                write(out, value);
            }
            out.push(b'}');
        }
        Value::Null | Value::Bool(_) | Value::String(_) => write_plain(out, value),
    }
}

fn write_plain(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(out, value).expect("a vector takes every byte");
}

fn order(a: &str, b: &str) -> Ordering {
    let is_word =
        |key: &str| key.bytes().next().is_some_and(|first| first > b'9') && key.is_ascii();
    if is_word(a) && is_word(b) {
        return a.bytes().cmp(b.bytes());
    }
    let index = |key: &str| {
        key.parse::<u32>().ok().filter(|index| index.to_string() == key).unwrap_or(u32::MAX)
    };
    index(a).cmp(&index(b)).then_with(|| a.encode_utf16().cmp(b.encode_utf16()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn keys_and_numbers_have_one_spelling() {
        let mut out = Vec::new();
        super::write(
            &mut out,
            &json!({ "b": [1.0, 1e21, 0.5], "10": null, "2": "\u{1}é", "\u{ff5e}": 0, "😀": 0, "01": 0 }),
        );
        assert_eq!(
            String::from_utf8(out).unwrap(),
            r#"{"2":"\u0001é","10":null,"01":0,"b":[1,1e+21,0.5],"😀":0,"～":0}"#
        );
    }
}
