//! Parses JSON with comments, as used in settings files.

use jsonc_parser::{CollectOptions, ParseOptions, errors::ParseError};

use super::TextFile;
use crate::base::diagnostic::{Code, Diagnostic};

/// Allows comments and, optionally, trailing commas. Engines accept no other extension of JSON.
pub(crate) fn options(allow_trailing_commas: bool) -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

pub(crate) fn invalid(source: &TextFile, error: &ParseError) -> Diagnostic {
    let at = error.range();
    Diagnostic::new(Code::Syntax, format!("invalid JSON: {}", error.kind()))
        .at(source.locate(at.start..at.end))
}

pub(crate) fn parse(source: &TextFile) -> Result<serde_json::Value, Diagnostic> {
    let parsed =
        jsonc_parser::parse_to_ast(&source.text, &CollectOptions::default(), &options(false));
    Ok(parsed.map_err(|error| invalid(source, &error))?.value.map(Into::into).unwrap_or_default())
}
