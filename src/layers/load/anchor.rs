//! A document's `source` key, which takes the text from a file of the layer's repository. Its
//! value, such as `docs/a.md#Heading` or `src/a.rs:10-20`, is called an anchor.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::files::Files;
use crate::{
    base::{
        diagnostic::{Code, Diagnostics, count},
        disk::{Folder, Found},
        text::{
            TextFile,
            data::{Spanned, Text},
            front_matter::{self, Page, trim_blank_lines},
            line_breaks,
            markdown::Outline,
            name,
            spelling::nearest,
            yaml::Yaml,
        },
    },
    engines::{self, Target},
    model::{
        Document, Excerpt, Prose, Signature,
        opencontext::{DataFile, Label, uri},
    },
};

const FORMS: &str = "write `docs/a.md`, `docs/a.md#Heading` or `src/a.rs:10-20`, from the top of the place or of the org's source";

enum Part<'a> {
    Whole,
    Section(&'a str),
    /// Counted from 1, both ends included.
    Lines(usize, usize),
}

/// A message and its hint.
type Failure = (String, String);

/// Sets the text of `document` from the anchor `value`, and returns the label of the anchored file.
pub(super) fn read(
    files: &Files<'_>,
    yaml: &Yaml<'_>,
    value: &Spanned<Text>,
    document: &mut Document,
    found: &mut Diagnostics,
) -> Option<Label> {
    let (written, part) = split(yaml.sentence(value).trim());
    let refuse = |code, why: &str| yaml.reject(value, code, format!("`source` {why}"), FORMS);
    let written = name::composed(written.trim_end()).replace('\\', "/");
    if written.contains(':') {
        return refuse(Code::InvalidValue, "is not a file, a heading or a range of lines");
    }
    let Some(path) = name::resolve("", &written).filter(|path| !path.starts_with('~')) else {
        return refuse(Code::InvalidValue, "leaves the layer's repository");
    };
    if !may_be_read(&path) {
        return refuse(Code::InvalidValue, "names a generated or hidden file");
    }
    let repository = files.repository();
    let entry = found.keep(repository.find(&path))?;
    let Some(entry) = entry.filter(|entry| !repository.is_folder(entry)) else {
        return refuse(Code::MissingFile, &format!("names `{path}`, and there is no such file"));
    };
    let file = found.keep(repository.text(&entry))?;
    let origin = repository.origin(&entry);
    let reached = repository.into_linked();
    if !reached.iter().all(|path| may_be_read(path)) {
        return refuse(Code::BadLink, "leads to a generated or hidden file");
    }
    let in_tree = origin.in_source();
    document.text_files =
        reached.iter().chain([&in_tree]).map(|it| files.show_in_tree(it)).collect();
    let real_path = reached.last().unwrap_or(&in_tree).clone();
    files.also_reads(reached.into_iter().chain([in_tree]));
    let data_file = DataFile::of_media_type(uri::media_type(&path));
    let label = found.keep(Label::of_file(&file, data_file.is_some()))?;

    let range = match select(&file, &path, &part) {
        Ok(range) => range,
        Err((message, hint)) => return yaml.reject(value, Code::InvalidValue, message, hint),
    };
    if !document.body.text.is_empty() {
        let message = "the text below this front matter is not compiled, as `source` gives the document's text";
        let hint = format!("move that text to `{path}`, or to a document of its own");
        yaml.reject::<_, ()>(value, Code::IgnoredFile, message, hint);
    }
    let text = trim_blank_lines(&file.text[range.clone()]);
    if text.is_empty() {
        let message = "`source` holds no text, so this document is left out";
        yaml.reject::<_, ()>(
            value,
            Code::IgnoredFile,
            message,
            "name some text, or remove the document",
        );
    }
    let start = range.start + file.text[range].find(text).unwrap_or(0);
    let first_line = line_breaks(&file.text[..start]) + 1;
    document.body = Prose { text: text.to_owned(), origin, first_line };
    // The lock records the path, and a line of the lock cannot hold a tab or a line break.
    if let Part::Lines(first, last) = part
        && !text.is_empty()
        && !path.contains(char::is_control)
    {
        let (source, signature) =
            (format!("{path}:{first}-{last}"), Signature::of(text, &file.text[..start]));
        document.excerpt = Some(Excerpt { source, file: real_path, signature });
    }
    document.data_file = match (data_file, part) {
        (Some(_), Part::Section(_) | Part::Lines(..)) => Some(DataFile::Opaque(file.text.into())),
        (whole, _) => whole.or_else(|| DataFile::of_other_format(&path, &file.text)),
    };
    Some(label)
}

/// Why an anchor gives no text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, strum::IntoStaticStr)]
#[serde(into = "&str")]
pub(crate) enum AnchorError {
    #[strum(serialize = "source_missing")]
    NoFile,
    #[strum(serialize = "anchor_source_unreadable")]
    Unreadable,
    #[strum(serialize = "anchor_unsupported")]
    Unsupported,
    /// The heading is missing, or occurs more than once.
    #[strum(serialize = "anchor_missing")]
    NoHeading,
    #[strum(serialize = "anchor_invalid_range")]
    NoLines,
}

/// The file that `anchor` names, and whether the anchor covers the whole file.
pub(crate) fn file_of(anchor: &str) -> (&str, bool) {
    let (path, part) = split(anchor);
    (path, matches!(part, Part::Whole))
}

/// The text that `anchor` names below `folder`.
pub(crate) fn text_of(folder: &Folder, anchor: &str) -> Result<String, AnchorError> {
    let (written, part) = split(anchor);
    let path = name::resolve("", &written.replace('\\', "/"))
        .filter(|path| may_be_read(path))
        .ok_or(AnchorError::Unsupported)?;
    let file = match folder.read(&path) {
        Ok(Found::File(blob)) => {
            TextFile::decode(path, blob.bytes).map_err(|_| AnchorError::Unreadable)?
        }
        Ok(Found::Missing) => return Err(AnchorError::NoFile),
        _ => return Err(AnchorError::Unreadable),
    };
    let missed =
        if matches!(part, Part::Lines(..)) { AnchorError::NoLines } else { AnchorError::NoHeading };
    let range = select(&file, &file.name, &part).map_err(|_| missed)?;
    Ok(trim_blank_lines(&file.text[range]).to_owned())
}

/// Whether a layer may take text from `path`. Hidden, generated and settings files are refused.
pub(super) fn may_be_read(path: &str) -> bool {
    !path.split('/').any(|part| part.starts_with('.') || engines::is_generated_name(part))
        && !Target::shared_files().any(|file| file.path.eq_ignore_ascii_case(name::leaf(path)))
}

fn split(text: &str) -> (&str, Part<'_>) {
    // A `#` may also end the name of a folder, as in `docs/c#/a.md`.
    let mut parts = text.match_indices('#').map(|(at, _)| text.split_at(at));
    if let Some((path, heading)) = parts.find(|(_, rest)| !rest.starts_with("#/")) {
        return (path, Part::Section(heading.trim_start_matches('#').trim()));
    }
    let lines = text.rsplit_once(':').and_then(|(path, lines)| {
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        Some((path, Part::Lines(first.trim().parse().ok()?, last.trim().parse().ok()?)))
    });
    lines.unwrap_or((text, Part::Whole))
}

fn select(file: &TextFile, path: &str, part: &Part<'_>) -> Result<Range<usize>, Failure> {
    // The file may belong to another tool, so front matter that does not parse counts as text.
    let is_markdown = name::stem(path, &["md", "markdown", "mdx", "mdc"]).is_some();
    let page = || {
        if is_markdown && let Ok(page) = front_matter::split(file) {
            return page;
        }
        Page::whole(file)
    };
    match *part {
        Part::Whole => Ok(page().body_start..file.text.len()),
        Part::Section(heading) => {
            let page = page();
            let range = section(page.body, path, heading)?;
            Ok(page.body_start + range.start..page.body_start + range.end)
        }
        Part::Lines(first, last) => {
            let lines = || file.text.split_inclusive('\n');
            let total = lines().count();
            if first == 0 || first > last || last > total {
                let message = format!(
                    "`{path}` has {}, so it has no lines {first}-{last}",
                    count(total, "line")
                );
                return Err((
                    message,
                    "count lines from 1, and give the lower number first".to_owned(),
                ));
            }
            let offset = |before: usize| lines().take(before).map(str::len).sum::<usize>();
            Ok(offset(first - 1)..offset(last))
        }
    }
}

/// The letters and digits of `heading` in lower case, which every style of link to it preserves.
fn letters(heading: &str) -> String {
    heading.nfd().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The range of the one section with `heading`, given as written or else as in a link
/// (`#my-heading`).
fn section(text: &str, path: &str, heading: &str) -> Result<Range<usize>, Failure> {
    let sections = Outline::of(text).sections(text);
    let titles = || sections.iter().map(|section| (&text[section.title.clone()], &section.range));
    let mut matches: Vec<_> =
        titles().filter(|(title, _)| name::composed(title) == name::composed(heading)).collect();
    let wanted = letters(heading);
    if matches.is_empty() && !wanted.is_empty() {
        matches = titles().filter(|(title, _)| letters(title) == wanted).collect();
    }
    match matches.as_slice() {
        [(_, range)] => Ok((*range).clone()),
        [] => Err((
            format!("`{path}` has no heading `{heading}`"),
            nearest(heading, titles().map(|(title, _)| title)).map_or_else(
                || {
                    "name a heading that is outside code, or give lines, as in `docs/a.md:10-20`"
                        .to_owned()
                },
                |title| format!("did you mean `{title}`?"),
            ),
        )),
        many => Err((
            format!("`{path}` has the heading `{heading}` {} times", many.len()),
            "make the heading unique, or give lines, as in `docs/a.md:10-20`".to_owned(),
        )),
    }
}
