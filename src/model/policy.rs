//! The access policy: a validated `opencontext.yaml`, or those of several layers merged.

use std::{fmt::Display, ops::Deref};

use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use serde_json::Value;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, suggest},
        text::{Named, data, spelling::typo_of},
    },
    model::opencontext::{
        Authority, Check, Data, Finding, Label, Locator, ProjectManifest, Trust, covers,
    },
};

#[derive(Debug, Clone)]
pub(crate) struct Policy {
    manifest: ProjectManifest,
    /// The manifest as untyped data, as it is written.
    pub data: Data,
    /// The files that the policy was merged from, highest precedence first, each with its own data.
    files: Vec<(Locator, Data)>,
}

impl Deref for Policy {
    type Target = ProjectManifest;

    fn deref(&self) -> &ProjectManifest {
        &self.manifest
    }
}

impl Policy {
    /// Validates one manifest. Role names are not checked yet, since another layer may define them.
    pub fn read(data: Data, locator: Locator) -> Result<Self, Vec<Finding>> {
        let (manifest, faults) = data::salvage::<ProjectManifest>(&data, |_| false);
        let mut findings: Vec<_> = faults
            .iter()
            .map(|fault| Finding::of_fault(Check::ManifestInvalid, fault, &locator))
            .collect();
        let Some(manifest) = manifest else { return Err(findings) };
        let mut invalid = |path: &[&str], message: String, remedy: &str| {
            findings.push(
                Finding::new(Check::ManifestInvalid, message)
                    .at(&locator, path)
                    .with_remediation(remedy),
            );
        };
        if !manifest.opencontext.starts_with("1.") {
            invalid(
                &["opencontext"],
                format!("OpenContext {} is not supported", manifest.opencontext),
                "this tool reads version 1",
            );
        }
        if manifest.authority.precedence.len() < Authority::ALL.len() {
            invalid(
                &["authority", "precedence"],
                "`precedence` leaves out a level of authority".to_owned(),
                "list all six levels, the highest first",
            );
        }
        if findings.is_empty() {
            Ok(Self { manifest, files: vec![(locator, data.clone())], data })
        } else {
            Err(findings)
        }
    }

    /// Merges the policies of `layers`, given lowest precedence first. The id is `namespace`,
    /// unless a layer sets its own.
    ///
    /// Roles, agents and adapters are merged by name, and redactions are concatenated. The highest
    /// layer wins for a repeated name, and for any other key.
    pub fn merged<'a>(
        namespace: &str,
        layers: impl Iterator<Item = &'a Self>,
    ) -> Result<Self, Vec<Finding>> {
        let mut data = Data::from_iter([
            ("opencontext".to_owned(), "1.0".into()),
            ("id".to_owned(), namespace.into()),
        ]);
        let mut files = Vec::new();
        for layer in layers {
            for (key, value) in layer.data.clone() {
                match (key.as_str(), data.get_mut(&key), value) {
                    (
                        "roles" | "agents" | "adapters",
                        Some(Value::Object(all)),
                        Value::Object(more),
                    ) => all.extend(more),
                    ("redact", Some(Value::Array(all)), Value::Array(more)) => all.extend(more),
                    (.., value) => drop(data.insert(key, value)),
                }
            }
            files.splice(..0, layer.files.iter().cloned());
        }
        let manifest = data::read(&Value::Object(data.clone()));
        let manifest = manifest
            .map_err(|fault| vec![Finding::new(Check::ManifestInvalid, fault.to_string())])?;
        Self { manifest, data, files }.with_sound_roles()
    }

    /// The locator of the manifest file with the highest precedence.
    pub fn locator(&self) -> Locator {
        self.files
            .first()
            .map_or_else(|| Locator::whole(String::new()), |(locator, _)| locator.clone())
    }

    /// The trust that the manifest gives the adapter for `scheme`. Fails if the adapter is
    /// disabled.
    pub fn adapter(&self, scheme: &str) -> Result<Option<Trust>, String> {
        match self.adapters.get(scheme) {
            Some(adapter) if adapter.enabled == Some(false) => {
                Err(format!("the `{scheme}` adapter is switched off"))
            }
            adapter => Ok(adapter.and_then(|adapter| adapter.trust)),
        }
    }

    /// The error for an entry of the label's `deny` that is a typo of a role or an agent.
    pub fn misspelled_denial(&self, subject: impl Display, label: &Label) -> Option<Diagnostic> {
        let names = || self.roles.keys().chain(self.agents.keys()).map(|name| &**name);
        let denied = label.permissions.deny.iter();
        denied.filter(|entry| !names().any(|name| covers(entry, name))).find_map(|entry| {
            let hint = format!("did you mean `{}`?", typo_of(entry, names())?);
            let message =
                format!("{subject} denies `{}`, and there is no such role or agent", &**entry);
            Some(Diagnostic::new(Code::UnknownRole, message).with_hint(hint))
        })
    }

    /// Sets the location of `finding` to `path`, in the manifest file that defines that path.
    pub fn locate(&self, finding: Finding, path: &[&str]) -> Finding {
        let has_it = |(_, data): &&(Locator, Data)| match path {
            [key, name, ..] => data.get(*key).is_some_and(|value| value.get(name).is_some()),
            _ => true,
        };
        match self.files.iter().find(has_it) {
            Some((locator, _)) => finding.at(locator, path),
            None => finding,
        }
    }

    /// Checks that every role that is referred to is defined, and that inheritance has no cycle.
    pub fn with_sound_roles(self) -> Result<Self, Vec<Finding>> {
        let names: Vec<&str> = self.roles.keys().map(|name| &**name).collect();
        let inheriting =
            self.roles.iter().map(|(name, role)| (["roles", name, "inherits"], &*role.inherits));
        let agents =
            self.agents.iter().map(|(name, agent)| (["agents", name, "roles"], &*agent.roles));
        let mut findings = Vec::new();
        for (path, wanted) in inheriting.chain(agents) {
            let [_, referrer, _] = path;
            findings.extend(wanted.iter().filter(|role| !self.roles.contains_key(*role)).map(
                |role| {
                    let finding = Finding::new(
                        Check::UnknownRole,
                        format!("`{referrer}` names the role `{role}`, which is not defined"),
                    );
                    self.locate(finding, &path).with_remediation(if names.is_empty() {
                        "define it under `roles`".to_owned()
                    } else {
                        suggest(role, &names)
                    })
                },
            ));
        }

        let edges = self
            .roles
            .iter()
            .flat_map(|(name, role)| role.inherits.iter().map(move |parent| (&**name, &**parent)));
        let graph: DiGraphMap<&str, ()> = edges.collect();
        for mut cycle in kosaraju_scc(&graph)
            .into_iter()
            .filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]))
        {
            cycle.sort_unstable();
            let finding = Finding::new(
                Check::RoleCycle,
                format!("these roles inherit from each other: {}", cycle.join(", ")),
            );
            findings.push(
                self.locate(finding, &["roles", cycle[0], "inherits"])
                    .with_remediation("remove one of the `inherits`"),
            );
        }
        if findings.is_empty() { Ok(self) } else { Err(findings) }
    }
}
