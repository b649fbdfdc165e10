//! `mirror`, and what it shares with `recall` and `audit`: finding the org, and a mirror's age.

use std::fmt::Write;

use serde::Serialize;

use super::{
    Exit,
    args::{self, variable},
    console::Console,
    json::CommandJson,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count},
        settings::Settings,
        text::Named,
    },
    build::pipeline::{Compiler, read_manifest, recall::Logs},
    layers::{manifest::Manifest, place::Place},
    records::{backend::notion::Access, mirror::Mirror},
};

#[derive(Serialize)]
struct MirrorJson<'a> {
    org: &'a str,
    path: String,
    full: bool,
    as_of: &'a str,
    roles: Vec<RoleJson>,
}

/// How many records of one role were pulled, and how many the mirror now holds.
#[derive(Serialize)]
struct RoleJson {
    role: &'static str,
    pulled: u32,
    held: u32,
}

/// The org that a command is about, and the place that extends it, if the command runs in one.
pub(super) struct SelectedOrg {
    /// `None` if the place extends no org.
    pub org: Option<String>,
    pub place: Option<(Place, Manifest)>,
}

impl SelectedOrg {
    pub fn find(args: &args::Org) -> Result<Self> {
        let place = args::find(args.place.given());
        let place = place
            .and_then(|place| Ok((read_manifest(&place)?, place)))
            .map(|(manifest, place)| (place, manifest));
        let extended =
            |manifest: &Manifest| manifest.org.as_ref().map(|org| org.name.value.clone());
        if let Some(org) = &args.org {
            // With `--org`, a missing or broken place is an error only if the user named it.
            let place = if args.place.given().is_some() { Some(place?) } else { place.ok() };
            let org = org.strip_prefix("org:").unwrap_or(org).to_owned();
            return Ok(Self {
                place: place.filter(|(_, manifest)| extended(manifest).as_ref() == Some(&org)),
                org: Some(org),
            });
        }
        let (place, manifest) = place?;
        let org = extended(&manifest);
        Ok(Self { org, place: Some((place, manifest)) })
    }

    pub fn logs(&self, settings: &Settings) -> Result<Logs> {
        Compiler::new(settings.clone()).logs(self.org.as_deref(), self.place(), None)
    }

    pub fn place(&self) -> Option<(&Place, &Manifest)> {
        self.place.as_ref().map(|(place, manifest)| (place, manifest))
    }
}

pub(super) fn mirror(args: &args::Mirror, settings: Settings, console: &Console) -> Result<Exit> {
    let SelectedOrg { org, place } = SelectedOrg::find(&args.org)?;
    let org = org.ok_or_else(|| {
        Diagnostic::new(Code::NoSource, "this place extends no org")
            .with_hint("add `- org: <name>` to `extends`, or pass `--org`")
    })?;
    let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
    let access = Access {
        token: text("NOTION_TOKEN"),
        url: text("NOTION_API_URL"),
        rate: args::number("NOTION_RATE")?,
    };
    let synced = Compiler::new(settings).sync_mirror(
        place.as_ref().map(|(place, _)| place),
        &org,
        access,
        args.full,
    )?;

    console.diagnostics(&synced.diagnostics);
    console.text(|| {
        let mut text = String::new();
        for (role, pulled, held) in &synced.counts {
            let _ = writeln!(text, "{:12}  {pulled} pulled, {held} held", role.name());
        }
        let pass = synced
            .full
            .map_or("changes only".to_owned(), |reason| format!("a full pass: {reason}"));
        format!("{text}mirrored {org} to {} ({pass})\n", synced.path.display())
    });
    console.json(|| {
        let roles = synced.counts.iter().map(|&(role, pulled, held)| RoleJson {
            role: role.name(),
            pulled,
            held,
        });
        let fields = MirrorJson {
            org: &org,
            path: synced.path.to_string_lossy().into_owned(),
            full: synced.full.is_some(),
            as_of: &synced.snapshot_day,
            roles: roles.collect(),
        };
        CommandJson { ok: true, fields, diagnostics: &synced.diagnostics }
    });
    Ok(Exit::Fine)
}

/// How long ago the mirror was synced, as in "3 hours ago".
pub(super) fn age(mirror: &Mirror) -> String {
    let seconds = mirror.age_in_seconds();
    let (unit, noun) = [(86_400, "day"), (3_600, "hour"), (60, "minute")]
        .into_iter()
        .find(|(unit, _)| seconds >= *unit)
        .unwrap_or((1, "second"));
    format!("{} ago", count(seconds / unit, noun))
}
