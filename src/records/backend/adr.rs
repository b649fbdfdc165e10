//! Reads a record's fields from its Markdown, as adr-tools and MADR lay a decision out.

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{
            Named, TextFile,
            front_matter::{self, Page},
            markdown::{self, Outline},
            name,
        },
    },
    model::{Field, Record, Role, Status, is_blank, opencontext::Label},
};

pub(super) const DATE_ADVICE: &str = "write it as `YYYY-MM-DD`";

/// The headings under which logs state what was decided. A later group counts only if a record has
/// none of an earlier one.
const DECISION_HEADINGS: [&[&str]; 2] =
    [&["Decision", "Decision Outcome", "Decisions"], &["Proposal", "What"]];

const STATUS_HEADINGS: [&str; 4] = ["Status", "State", "Decision Status", "ADR Status"];

/// A heading and the text below it, up to the next heading.
struct Section<'a> {
    level: usize,
    title: &'a str,
    text: &'a str,
}

/// The sections of `body`. The first is the text above any heading.
fn sections(body: &str) -> Vec<Section<'_>> {
    let mut sections = vec![Section { level: 0, title: "", text: body }];
    let mut start = 0;
    for heading in Outline::of(body).headings {
        let Some(lines) = heading.lines else { continue };
        if let Some(last) = sections.last_mut() {
            last.text = body[start..lines.start].trim();
        }
        start = lines.end;
        sections.push(Section {
            level: heading.level,
            // MADR's template marks headings with `<!-- optional -->`, and people leave that in.
            title: body[heading.text].split("<!--").next().unwrap_or_default().trim_end(),
            text: body[start..].trim(),
        });
    }
    sections
}

/// The text of the first section that has one of `titles`, followed by that of its subsections.
/// MADR's subsections "Consequences" and "Confirmation" are left out.
fn section(sections: &[Section<'_>], titles: &[&str]) -> Option<String> {
    let is_wanted = |section: &Section<'_>| {
        // A heading may have a number, an emoji or emphasis.
        let own = section.title.trim_matches(|c: char| !c.is_alphabetic());
        titles.iter().any(|title| own.eq_ignore_ascii_case(title))
    };
    let (found, rest) = sections[sections.iter().position(is_wanted)?..].split_first()?;
    let below = rest.iter().take_while(|next| next.level > found.level);
    Some(joined(
        found.text,
        below.filter(|next| !next.title.contains("onsequences") && next.title != "Confirmation"),
    ))
}

fn decision_section(sections: &[Section<'_>]) -> Option<String> {
    DECISION_HEADINGS
        .iter()
        .filter_map(|titles| section(sections, titles))
        .find(|it| !it.is_empty())
}

fn joined<'a>(first: &str, rest: impl Iterator<Item = &'a Section<'a>>) -> String {
    let parts = rest.map(|section| format!("{}: {}", section.title, section.text));
    [first.to_owned()].into_iter().chain(parts).collect::<Vec<_>>().join("\n\n")
}

/// What follows `label` in a line such as `* **Status:** accepted`.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (start, rest) =
        line.trim_start_matches(['*', '-', '_', '>', ' ']).split_at_checked(label.len())?;
    let is_whole = !rest.starts_with(char::is_alphanumeric);
    (start.eq_ignore_ascii_case(label) && is_whole)
        .then(|| rest.trim_start_matches(['*', '_', ':', ' ']).trim_end())
}

/// Whether `line` is `label`, a colon and a value, and not a sentence that starts with that word.
fn is_field_line(line: &str, label: &str) -> bool {
    line.split_once(':').is_some_and(|(start, _)| labelled(start, label) == Some(""))
}

/// `text` with each table row such as `| Status | Accepted |` written as `Status: Accepted`.
fn with_rows_as_fields(text: &str) -> String {
    let field = |line: &str| {
        let (key, value) = line.trim().strip_prefix('|')?.split_once('|')?;
        let key = key.trim_matches(['*', '_', ':', ' ', '\t']);
        let is_read = ["date", "status", "supersedes", "superseded by", "classification", "trust"];
        is_read
            .contains(&key.to_lowercase().as_str())
            .then(|| format!("{key}: {}", value.trim_end_matches('|').trim()))
    };
    text.lines().map(|line| field(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// Splits a status into one statement per line, and drops what is `~~struck out~~`. For example,
/// "Accepted, superseded by 7" also gives the line "superseded by 7".
fn status_lines(status: &str) -> String {
    let standing: String = status.split("~~").step_by(2).collect();
    // A template's advice may be left in as a comment, and its other statuses as empty boxes.
    let is_advice = |line: &&str| line.trim_start().starts_with("<!--") || line.contains("[ ]");
    let standing = standing.replace("[x]", "").replace("[X]", "");
    let lines = standing.lines().filter(|line| !is_advice(line)).flat_map(|line| {
        let rest =
            ["accepted", "active", "deprecated"].iter().find_map(|word| labelled(line, word));
        let rest = rest.map(|rest| rest.trim_start_matches(|c: char| !c.is_alphanumeric()));
        [line.trim()].into_iter().chain(rest)
    });
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A status in a heading such as `## Status: Rejected`, or in a line of a first section such as
/// "Metadata".
fn status_elsewhere(sections: &[Section<'_>]) -> Option<String> {
    let opening: String = sections
        .iter()
        .skip(1)
        .take(1)
        .map(|it| with_rows_as_fields(it.text.split("```").next().unwrap_or_default()))
        .collect();
    let mut lines = sections.iter().map(|section| section.title).chain(opening.lines());
    lines
        .find(|line| is_field_line(line, "status"))
        .and_then(|line| labelled(line, "status"))
        .map(str::to_owned)
}

/// The line of a status that holds now, where it lists the record's history.
fn latest(status: &str) -> Option<&str> {
    let lines = || status.lines().filter(|line| labelled(line, "supersedes").is_none());
    let first = lines().next()?;
    let is_acceptance = |line: &&str| {
        labelled(first, "proposed").is_some()
            && ["accepted", "approved"].iter().any(|it| labelled(line, it).is_some())
    };
    lines()
        .find(|line| Status::has_ended(line))
        .or_else(|| lines().find(is_acceptance))
        .or(Some(first))
}

/// The access label in lines such as `Classification: restricted` above a record's first section.
pub(super) fn label(body: &str) -> Label {
    let opening = with_rows_as_fields(&body[..body.find("\n##").unwrap_or(body.len())]);
    let opening = opening.lines().take_while(|line| !line.starts_with("##"));
    let value = |key| {
        let mut lines = opening.clone().filter(|line| is_field_line(line, key));
        lines.find_map(|line| labelled(line, key)).map(str::to_lowercase)
    };
    Label {
        classification: value("classification").and_then(|word| Named::named(&word)),
        trust: value("trust").and_then(|word| Named::named(&word)),
        ..Label::default()
    }
}

/// Fills the fields that the front matter left empty from the Markdown body. Returns warnings for
/// an unreadable date.
pub(super) fn complete(
    record: &mut Record,
    role: Role,
    stem: &str,
    page: &Page<'_>,
    file: &TextFile,
) -> Vec<Diagnostic> {
    let mut sections = sections(page.body);
    let title =
        sections.get(1).filter(|first| first.level == 1).map(|first| without_number(first.title));
    let intro = if title.is_some() { sections.remove(1).text } else { sections[0].text };
    let intro = &with_rows_as_fields(intro);
    let is_header = |line: &&str| ["date", "status"].iter().any(|label| is_field_line(line, label));
    let header = |label| intro.lines().filter(is_header).find_map(|line| labelled(line, label));
    let mut supply = |field: Field, value: Option<&str>| {
        if record[field].is_empty() && role.fields().contains(&field) {
            record.set(field, &Vec::from_iter(value.map(str::to_owned)));
        }
    };

    supply(Field::Title, title.or(Some(stem)));
    let date = header("date").map(str::to_owned).or_else(|| section(&sections, &["Date"]));
    let date = date.filter(|date| !is_blank(date));
    supply(Field::Date, date.as_deref().or(stem.get(..10)));
    let status = status_lines(
        &section(&sections, &STATUS_HEADINGS)
            .or_else(|| header("status").map(str::to_owned))
            .or_else(|| status_elsewhere(&sections))
            .unwrap_or_default(),
    );
    supply(Field::Status, latest(&status));
    supply(Field::Rationale, section(&sections, &["Rationale"]).as_deref());
    let decision = if role == Role::Decisions { decision_section(&sections) } else { None };
    let body = decision.unwrap_or_else(|| {
        let intro: Vec<_> = intro.lines().filter(|line| !is_header(line)).collect();
        let is_field = |title: &str| {
            ["status", "date", "rationale", "authors", "changelog", "metadata"]
                .contains(&title.to_lowercase().as_str())
        };
        joined(&intro.join("\n"), sections[1..].iter().filter(|section| !is_field(section.title)))
    });
    supply(role.body(), Some(&body));

    let mut warnings = Vec::new();
    if let Some(date) = date.filter(|date| !date.is_empty() && record[Field::Date].is_empty()) {
        let at = file.text.find(&date).unwrap_or(0);
        let warning = Diagnostic::new(
            Code::UnreadableDate,
            "this date cannot be read, so the record has none",
        );
        warnings.push(warning.at(file.locate(at..at + date.len())).with_hint(DATE_ADVICE));
    }
    if role == Role::Decisions {
        let links = section(&sections, &["Links"]).unwrap_or_default();
        follow_links(
            record,
            &[status_lines(&record[Field::Status]), status, links].join("\n"),
            intro,
        );
    }
    warnings
}

/// Takes a decision, and its rationale unless it has one, from the Markdown `body` of a page.
pub(super) fn read_prose(record: &mut Record, body: &str) {
    let sections = sections(body);
    let decision = decision_section(&sections);
    record.set(Field::Decision, &[decision.unwrap_or_else(|| body.to_owned())]);
    if record[Field::Rationale].is_empty() {
        record.set(Field::Rationale, section(&sections, &["Rationale"]).as_slice());
    }
}

/// Reads "Supersedes" and "Superseded by" links from `text`, and from those lines of `prose` that
/// clearly name a record. Older versions of adr-tools wrote "Supercedes".
fn follow_links(record: &mut Record, text: &str, prose: &str) {
    let phrases = [
        (Field::Supersedes, "supersedes"),
        (Field::Supersedes, "supercedes"),
        (Field::SupersededBy, "superseded by"),
        (Field::SupersededBy, "superceded by"),
    ];
    for (field, phrase) in phrases {
        let mut links: Vec<_> = record[field].lines().map(str::to_owned).collect();
        let known = links.len();
        let is_link = |line: &&str| {
            let is_name = |rest: &str| rest.starts_with('[') || names_a_record(rest);
            is_field_line(line, phrase) || labelled(line, phrase).is_some_and(is_name)
        };
        let said = text.lines().chain(prose.lines().filter(is_link));
        let targets = said.filter_map(|line| labelled(line, phrase)).flat_map(link_targets);
        links.extend(targets.filter(|target| !is_blank(target)));
        if links.len() > known {
            links.sort();
            links.dedup();
            record.set(field, &links);
            // A tool may add the link and leave the status "Accepted" above it.
            if field == Field::SupersededBy {
                "Superseded".clone_into(&mut record[Field::Status]);
            }
        }
    }
    if !record[Field::Status].is_empty() && record.status() == Status::Active {
        "Active".clone_into(&mut record[Field::Status]);
    }
}

/// The title of the ADR in `file`, unless its status says that it is not in force.
pub(crate) fn title_in_force(file: &TextFile) -> Option<String> {
    let page = front_matter::split(file).unwrap_or_else(|_| Page::whole(file));
    let mut record = Record::new(file.name.clone(), file.name.clone());
    let fields = page.front_matter.to_json();
    for (field, key) in [(Field::Title, "title"), (Field::Status, "status")] {
        record.set(field, fields[key].as_str().map(str::to_owned).as_slice());
    }
    complete(
        &mut record,
        Role::Decisions,
        name::leaf(&file.name).trim_end_matches(".md"),
        &page,
        file,
    );
    (record.status() == Status::Active).then(|| record[Field::Title].clone())
}

/// The targets of the Markdown links in `text`, or else `text` itself.
pub(super) fn link_targets(text: &str) -> Vec<String> {
    let targets = markdown::destinations(text).into_iter().map(|span| text[span].to_owned());
    let targets: Vec<_> = targets.collect();
    if targets.is_empty() { vec![text.trim_end_matches('.').to_owned()] } else { targets }
}

/// Strips the number from a title: `3. Use Postgres` and `ADR-0003: Use Postgres` both give
/// `Use Postgres`.
fn without_number(title: &str) -> &str {
    match title.split_once([':', '.']) {
        Some((label, rest))
            if rest.starts_with(' ')
                && label.ends_with(char::is_numeric)
                && number(label).is_some() =>
        {
            rest.trim()
        }
        _ => title,
    }
}

/// The number of an ADR that is called `0003-use-postgres`, `ADR-0003` or `3`.
pub(crate) fn number(name: &str) -> Option<&str> {
    let rest = labelled(name, "adr")
        .or_else(|| name.strip_prefix("ADR"))
        .unwrap_or(name)
        .trim_start_matches(['-', ' ', '#']);
    let digits = &rest[..rest.len() - rest.trim_start_matches(|c: char| c.is_ascii_digit()).len()];
    let is_date = rest.get(..10).is_some_and(|start| crate::model::iso_date(start).is_some());
    let is_whole = !rest[digits.len()..].starts_with(char::is_alphanumeric);
    (!digits.is_empty() && is_whole && !is_date).then(|| {
        &digits[(digits.len() - digits.trim_start_matches('0').len()).min(digits.len() - 1)..]
    })
}

/// Whether `source` is spelled like the name of an ADR, as opposed to a path, a URL or a sentence.
pub(super) fn names_a_record(source: &str) -> bool {
    let source = source.trim_start_matches("./");
    number(source).is_some()
        && !source.contains('/')
        && source.split_whitespace().count() <= 1 + usize::from(labelled(source, "adr").is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adr_has_one_number_however_it_is_named() {
        for name in ["0003-use-postgres", "ADR-0003", "adr 3", "ADR003", "3", "3. Use Postgres"] {
            assert_eq!(number(name), Some("3"), "{name}");
        }
        assert_eq!(number("0000-start"), Some("0"));
        for name in ["2026-06-27-outage", "3d-printing", "address", ""] {
            assert_eq!(number(name), None, "{name}");
        }
    }
}
