//! Writes the manifest of a new place, and adds members and links to one that exists.

use serde_json::Value;

use super::{ImportPlan, render::text_file};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::Blob,
        text::{
            EditableText, name,
            yaml::{self, Edit},
        },
    },
    engines::Target,
    layers::members,
    model::paths::MANIFEST,
};

/// The first rules file of a repository that has no agent files.
pub(super) const FIRST_RULES: &str = "\
# Rules for agents

<!-- Write what an agent must know here: how to build and test, and what never to do. -->
";

impl ImportPlan<'_> {
    /// The manifest as it must be saved. `None` if the place has one that needs no change.
    pub(super) fn manifest(&self) -> Result<Option<Blob>, Diagnostic> {
        let is_listed =
            |folder: &&str| self.existing.is_some_and(|it| members::covers(it.manifest, folder));
        let folders: Vec<_> =
            self.members.iter().map(|(folder, _)| &**folder).filter(|it| !is_listed(it)).collect();
        let plans = self.members.iter().map(|(folder, plan)| (&**folder, plan));
        let links: Vec<_> = [("", self)]
            .into_iter()
            .chain(plans)
            .flat_map(|(top, plan)| {
                plan.new_links()
                    .iter()
                    .map(move |(at, to)| (name::join(top, at), name::join(top, to)))
            })
            .collect();
        let Some(existing) = self.existing else {
            return Ok(Some(text_file(self.first_manifest(&folders, &links))));
        };
        if folders.is_empty() && links.is_empty() {
            return Ok(None);
        }
        let file = EditableText::decode(&self.place.show(MANIFEST), existing.manifest_bytes)?;
        let mut text = Some(file.text().to_owned());
        if !folders.is_empty() {
            let edit = Edit::Push(folders.into_iter().map(Value::from).collect());
            text = text.and_then(|text| edit.apply(&text, &["members"]));
        }
        for (at, to) in &links {
            text = text.and_then(|text| Edit::Set(to.as_str().into()).apply(&text, &["links", at]));
        }
        let text = text.ok_or_else(|| {
            Diagnostic::new(
                Code::Refused,
                "the manifest cannot be edited without changing its layout",
            )
            .in_file(self.place.show(MANIFEST))
            .with_hint("write `members` and `links` with one entry on each line, then import again")
        })?;
        Ok(Some(text_file(file.saved_as(&text))))
    }

    fn first_manifest(&self, members: &[&str], links: &[(String, String)]) -> String {
        let names =
            |targets: &[Target]| targets.iter().map(|it| it.name).collect::<Vec<_>>().join(", ");
        let mut text = vec!["version: 1".to_owned()];
        if self.is_first_start {
            text.push(format!("# Any of: {}", names(&Target::all().collect::<Vec<_>>())));
        }
        text.push(format!("targets: [{}]", names(&self.targets)));
        if self.is_minimal {
            text.push("# Write no empty context file, and while there is one target, no copy in a member.".to_owned());
            text.push("minimal: true".to_owned());
        }
        text.extend(members.first().map(|_| "members:".to_owned()));
        text.extend(members.iter().map(|folder| format!("  - {}", yaml::scalar(folder))));
        text.extend(links.first().map(|_| "links:".to_owned()));
        text.extend(
            links.iter().map(|(at, to)| format!("  {}: {}", yaml::scalar(at), yaml::scalar(to))),
        );
        text.join("\n") + "\n"
    }
}
