//! Canonical JSON: RFC 8785, but with keys that are array indexes first, as JavaScript has them.

use std::cmp::Ordering;

use rayon::prelude::*;
use serde_json::Value;

use super::digest::Digest;

/// How many elements of a list one thread writes at a time.
const BATCH: usize = 64;

/// The digest of the canonical form of `value`.
pub(crate) fn digest(value: &Value) -> Digest {
    let mut out = Pieces::default();
    out.value(value);
    Digest::of_pieces(&out.finish())
}

#[derive(Default)]
struct Pieces {
    done: Vec<Vec<u8>>,
    last: Vec<u8>,
}

impl Pieces {
    fn finish(mut self) -> Vec<Vec<u8>> {
        self.done.push(self.last);
        self.done
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Number(number) => {
                let number = number.as_f64().unwrap_or_default();
                self.last.extend_from_slice(ryu_js::Buffer::new().format(number).as_bytes());
            }
            Value::Array(values) => {
                self.last.push(b'[');
                if values.len() > BATCH {
                    self.in_parallel(values);
                } else {
                    self.elements(0, values);
                }
                self.last.push(b']');
            }
            Value::Object(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_unstable_by(|(a, _), (b, _)| order(a, b));
                self.last.push(b'{');
                for (index, (key, value)) in entries.into_iter().enumerate() {
                    self.last.extend((index > 0).then_some(b','));
                    self.plain(key);
                    self.last.push(b':');
                    self.value(value);
                }
                self.last.push(b'}');
            }
            Value::Null | Value::Bool(_) | Value::String(_) => self.plain(value),
        }
    }

    fn plain(&mut self, value: &impl serde::Serialize) {
        serde_json::to_writer(&mut self.last, value).expect("a vector takes every byte");
    }

    /// The elements of a list from the one at `first` on.
    fn elements(&mut self, first: usize, values: &[Value]) {
        for (index, value) in (first..).zip(values) {
            self.last.extend((index > 0).then_some(b','));
            self.value(value);
        }
    }

    fn in_parallel(&mut self, values: &[Value]) {
        self.done.push(std::mem::take(&mut self.last));
        self.done.par_extend(values.par_chunks(BATCH).enumerate().flat_map_iter(
            |(number, batch)| {
                let mut out = Self::default();
                out.elements(number * BATCH, batch);
                out.finish()
            },
        ));
    }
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
        let mut out = super::Pieces::default();
        out.value(
            &json!({ "b": [1.0, 1e21, 0.5], "10": null, "2": "\u{1}é", "\u{ff5e}": 0, "😀": 0, "01": 0 }),
        );
        assert_eq!(
            String::from_utf8(out.finish().concat()).unwrap(),
            r#"{"2":"\u0001é","10":null,"01":0,"b":[1,1e+21,0.5],"😀":0,"～":0}"#
        );
    }
}
