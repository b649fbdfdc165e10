//! Canonical JSON: RFC 8785, but with keys that are array indexes first, as JavaScript has them.

use std::cmp::Ordering;

use serde_json::Value;

pub(crate) fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Number(number) => {
            let number = number.as_f64().unwrap_or_default();
            out.extend_from_slice(ryu_js::Buffer::new().format(number).as_bytes());
        }
        Value::Array(values) => sequence(*b"[]", values, out, write),
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_unstable_by(|(a, _), (b, _)| order(a, b));
            sequence(*b"{}", entries, out, |(key, value), out| {
                plain(key, out);
                out.push(b':');
                write(value, out);
            });
        }
        Value::Null | Value::Bool(_) | Value::String(_) => plain(value, out),
    }
}

fn plain(value: &impl serde::Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(out, value).expect("a vector takes every byte");
}

fn sequence<T>(
    [open, close]: [u8; 2],
    parts: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for (index, part) in parts.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(part, out);
    }
    out.push(close);
}

fn order(a: &str, b: &str) -> Ordering {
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
            &json!({ "b": [1.0, 1e21, 0.5], "10": null, "2": "\u{1}é", "\u{ff5e}": 0, "😀": 0, "01": 0 }),
            &mut out,
        );
        assert_eq!(
            String::from_utf8(out).unwrap(),
            r#"{"2":"\u0001é","10":null,"01":0,"b":[1,1e+21,0.5],"😀":0,"～":0}"#
        );
    }
}
