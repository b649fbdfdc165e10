//! Derives the JSON Schema that describes what the reader accepts for a type.

use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde_json::Value;

/// The schema of exact data. An optional field may be absent, but not `null`.
pub(crate) fn schema<T: JsonSchema>() -> Schema {
    generate::<T>(|schema: &mut Schema| {
        refuse_null(schema);
        tidy(schema);
    })
}

/// The schema of hand-written YAML, with keys in their usual letter case. A number or a boolean is
/// allowed wherever text is.
pub(crate) fn hand_written_schema<T: JsonSchema>() -> Schema {
    generate::<T>(|schema: &mut Schema| {
        accept_any_scalar(schema);
        tidy(schema);
    })
}

fn generate<T: JsonSchema>(adjust: impl Transform + Clone + Send + 'static) -> Schema {
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(adjust));
    settings.inline_subschemas = true;
    settings.into_generator().into_root_schema_for::<T>()
}

fn refuse_null(schema: &mut Schema) {
    let is_null = |value: &Value| value.is_null() || value == "null" || value["type"] == "null";
    for key in ["type", "enum", "anyOf"] {
        let Some(Value::Array(choices)) = schema.get_mut(key) else { continue };
        choices.retain(|choice| !is_null(choice));
        match (key, choices.as_slice()) {
            ("type", [only]) => {
                let only = only.clone();
                schema.insert(key.to_owned(), only);
            }
            ("anyOf", [Value::Object(only)]) => {
                let only = only.clone();
                schema.remove(key);
                schema.ensure_object().extend(only);
            }
            _ => {}
        }
    }
}

fn accept_any_scalar(schema: &mut Schema) {
    let is_choice = schema.get("enum").is_some() || schema.get("const").is_some();
    let Some(kinds) = schema.get_mut("type") else { return };
    let mut listed = kinds.as_array().cloned().unwrap_or_else(|| vec![kinds.clone()]);
    if !is_choice && listed.contains(&"string".into()) && !listed.contains(&"number".into()) {
        listed.extend(["number".into(), "boolean".into()]);
        *kinds = listed.into();
    }
}

/// Removes keywords that mean nothing to a validator, such as `"format": "uint32"`.
fn tidy(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "default" => !value.is_null(),
        "format" => value.as_str().is_some_and(|format| format.starts_with("date")),
        _ => true,
    });
}
