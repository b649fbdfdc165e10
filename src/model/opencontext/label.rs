//! Labels: what an item, a record or a file says about who may read it and how far to trust it.

use serde_json::json;

use super::{Access, Classification, Data, NonEmpty, Set, Trust};
use crate::base::{
    diagnostic::{Code, Diagnostic, Error},
    text::{
        Named, TextFile,
        data::Words,
        front_matter::{self, Block},
        spelling::typo_of,
        yaml::{Fields, Value, Yaml},
    },
};

/// The keys `classification`, `trust` and `permissions`. The default restricts nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Label {
    pub classification: Option<Classification>,
    pub trust: Option<Trust>,
    pub permissions: Access,
}

/// The kind of file that a label is read from. This sets how strict reading is, because other tools
/// use the same three keys for other things.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// A file in one of our formats. Any value that cannot be read is an error.
    Ours,
    /// Front matter that other tools read too, where `permissions` may be a list of capabilities.
    Shared,
    /// Arbitrary data. A key counts only if its value looks like a label's.
    Data,
}

impl Label {
    pub const KEYS: [&str; 3] = ["classification", "trust", "permissions"];

    /// A label that denies every reader.
    pub fn for_nobody() -> Self {
        let deny = Set(vec![NonEmpty("*".to_owned())]);
        Self { permissions: Access { deny, ..Access::default() }, ..Self::default() }
    }

    /// Takes the label's keys. A bad value or a misspelled key is reported to the YAML file.
    pub fn read(fields: &mut Fields<'_>, dialect: Dialect) -> Self {
        let mut take = |key: &'static str, is_reserved: bool, fits: fn(Value<'_>) -> bool| {
            let value = fields.get(key).filter(|&value| is_reserved || fits(value));
            fields.refuse_near_miss(key, fits);
            value
        };
        let classification = take("classification", dialect != Dialect::Data, |value| {
            value.is_like(Classification::names())
        });
        let trust = take("trust", dialect != Dialect::Data, |value| {
            value.is_like(Trust::names().chain(["false"]))
        });
        let permissions = take("permissions", dialect == Dialect::Ours, names_readers);
        Self {
            classification: classification.and_then(Value::read),
            trust: trust.and_then(Value::read),
            permissions: permissions.and_then(access).unwrap_or_default(),
        }
    }

    /// Reads the label of a file whose text a document includes. The label is in the front matter,
    /// or at the top level if `is_data` says that the file is YAML or JSON.
    ///
    /// A label that cannot be read is an error, since it may be a strict one.
    pub fn of_file(file: &TextFile, is_data: bool) -> Result<Self, Error> {
        Self::refuse_misplaced(file)?;
        let (fields, dialect) = match front_matter::find(&file.text) {
            _ if is_data => (&file.text[..], Dialect::Data),
            Block::Closed(inside, _) => (&file.text[inside], Dialect::Shared),
            Block::Absent | Block::Unclosed(_) => (&file.text[..], Dialect::Shared),
        };
        let parsed = if is_data {
            Yaml::parse(file)
        } else {
            front_matter::split(file).map(|page| page.front_matter)
        };
        let yaml = match parsed {
            Ok(yaml) => yaml,
            Err(error) if may_hold_label(fields) => return Err(error.without_excerpt().into()),
            Err(_) => return Ok(Self::default()),
        };
        let label = yaml.map().map(|mut fields| Self::read(&mut fields, dialect));
        let errors: Vec<_> =
            yaml.into_diagnostics().into_iter().map(Diagnostic::without_excerpt).collect();
        if errors.is_empty() { Ok(label.unwrap_or_default()) } else { Err(Error::of(errors)) }
    }

    /// Refuses a strict label in a block that is not read as front matter: one below a comment, or
    /// one in TOML between `+++` lines.
    pub fn refuse_misplaced(file: &TextFile) -> Result<(), Diagnostic> {
        let mut rest = file.text.trim_start();
        let is_below_comment = rest.starts_with("<!--");
        while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|it| it.split_once("-->")) {
            rest = after.trim_start();
        }
        let block = match rest.split_at_checked(3) {
            Some((fence @ "+++", block)) => block.split(fence).next(),
            Some((fence @ "---", block)) if is_below_comment => block.split(fence).next(),
            _ => None,
        };
        let is_strict = |line: &str| {
            let (key, value) = line.split_once([':', '=']).unwrap_or_default();
            let value = value.trim_matches([' ', '"', '\'']).to_lowercase();
            typo_of(key, Self::KEYS).is_some()
                && ["confidential", "restricted", "untrusted"].contains(&&*value)
        };
        if block.is_some_and(|block| block.lines().any(is_strict)) {
            let message = "this file has a label that is not in YAML front matter at its very top";
            let hint = "start the file with a `---` line, the label, and another `---` line";
            return Err(Diagnostic::new(Code::Syntax, message).in_file(&file.name).with_hint(hint));
        }
        Ok(())
    }

    /// Combines two labels into one that admits only the readers whom both admit.
    pub fn stricter(self, other: &Self) -> Self {
        // An absent classification is `internal`, which is stricter than `public`.
        let classification = match (self.classification, other.classification) {
            (None, Some(Classification::Public)) => None,
            (ours, theirs) => ours.max(theirs),
        };
        let (ours, theirs) = (self.permissions, &other.permissions);
        let mut deny = [&ours.deny[..], &theirs.deny].concat();
        let read = if ours.read.is_empty() || theirs.read.is_empty() {
            [&ours.read[..], &theirs.read].concat()
        } else {
            let common = [within(&ours.read, &theirs.read), within(&theirs.read, &ours.read)];
            let common = common.concat();
            if common.is_empty() {
                deny.push(NonEmpty("*".to_owned()));
            }
            common
        };
        Self {
            classification,
            trust: self.trust.max(other.trust),
            permissions: Access { read: distinct(read), write: ours.write, deny: distinct(deny) },
        }
    }

    /// Whether the label hides the text from some reader, or marks it as untrusted.
    pub fn restricts(&self) -> bool {
        let Access { read, deny, .. } = &self.permissions;
        self.classification > Some(Classification::Internal)
            || self.is_untrusted()
            || !(read.is_empty() && deny.is_empty())
    }

    pub fn is_untrusted(&self) -> bool {
        self.trust == Some(Trust::Untrusted)
    }

    /// The keys that the label sets, as they would appear in front matter.
    pub fn to_data(&self) -> Data {
        let Access { read, write, deny } = &self.permissions;
        let lists = [("read", read), ("write", write), ("deny", deny)];
        let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
        let permissions: Data = lists.map(|(key, names)| (key.to_owned(), json!(names))).collect();

        let mut data = Data::new();
        data.extend(self.classification.map(|class| ("classification".to_owned(), json!(class))));
        data.extend(self.trust.map(|trust| ("trust".to_owned(), json!(trust))));
        if !permissions.is_empty() {
            data.insert("permissions".to_owned(), permissions.into());
        }
        data
    }
}

/// Whether an `entry` of a read or deny list, such as `sales`, `sales.*` or `*`, covers `name`.
pub(crate) fn covers(entry: &str, name: &str) -> bool {
    match entry.strip_suffix(".*") {
        Some(prefix) => {
            name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        }
        None => entry == "*" || entry == name,
    }
}

/// The entries of `list` that some entry of `other` covers.
fn within(list: &[NonEmpty], other: &[NonEmpty]) -> Vec<NonEmpty> {
    list.iter().filter(|name| other.iter().any(|entry| covers(entry, name))).cloned().collect()
}

fn distinct(names: Vec<NonEmpty>) -> Set<NonEmpty> {
    Set(names.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect())
}

/// Whether `value` is a map with names under `read` or `deny`.
fn names_readers(value: Value<'_>) -> bool {
    let is_list_of_names = |entry: Value<'_>| {
        typo_of(entry.key(), ["read", "deny"]).is_some()
            && !matches!(entry.as_text(), Some("true" | "false"))
    };
    value.is_map() && value.fields().is_some_and(|fields| fields.rest().any(is_list_of_names))
}

fn access(value: Value<'_>) -> Option<Access> {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Keys {
        read: Option<Words>,
        write: Option<Words>,
        deny: Option<Words>,
    }
    let Keys { read, write, deny } = value.read()?;
    let [read, write, deny] = [read, write, deny]
        .map(|names| distinct(names.unwrap_or_default().0.into_iter().map(NonEmpty).collect()));
    Some(Access { read, write, deny })
}

/// Whether `text`, which failed to parse, has a line that starts with a label key or a typo of one.
fn may_hold_label(text: &str) -> bool {
    text.lines().any(|line| {
        let key = line.split(':').next().unwrap_or_default().trim_matches(['{', '"', '\'', ' ']);
        line.contains(':') && typo_of(key, Label::KEYS).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(fields: &str) -> Label {
        let file = TextFile { name: "a.md".into(), text: format!("---\n{fields}\n---\n") };
        Label::of_file(&file, false).unwrap()
    }

    #[test]
    fn the_stricter_label_lets_through_only_those_whom_both_do() {
        for (ours, theirs, both) in [
            ("", "classification: public", ""),
            ("classification: public", "classification: Restricted", "classification: restricted"),
            ("trust: untrusted", "trust: verified", "trust: untrusted"),
            (
                "permissions: {deny: a}",
                "permissions: {deny: [b, a]}",
                "permissions: {deny: [a, b]}",
            ),
            ("", "permissions: {read: a}", "permissions: {read: a}"),
            (
                "permissions: {read: [a.*, b]}",
                "permissions: {read: a.x}",
                "permissions: {read: a.x}",
            ),
            ("permissions: {read: a}", "permissions: {read: b}", "permissions: {deny: '*'}"),
        ] {
            assert_eq!(label(ours).stricter(&label(theirs)), label(both), "{ours} and {theirs}");
        }
    }
}
